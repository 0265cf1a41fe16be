#pragma once

#include <atomic>

#include "core/verdict.h"
#include "verif/report/results.h"

namespace tosakit::verif {

struct SlurmJob {
  uint64_t shards = 0;
  Path folder = "tosakit-slurm";  // Every node must see it. Gets the script, and each shard's report and log.
  std::vector<std::string> sbatch_options;
  uint64_t cpus = 1;    // For each shard.
  std::string command;  // A `tosakit conform`, less --shard and --json.
  bool resume = false;  // Keeps what the shards of an earlier job finished.
};

// Submits a job array with one task for each shard, waits for it, and merges the shards. Setting `stop`
// cancels the job.
Result<Results> sweep_on_slurm(const SlurmJob& job, const std::atomic<bool>* stop = nullptr);

}  // namespace tosakit::verif
