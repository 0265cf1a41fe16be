#include "verif/sweep/slurm.h"

#include "verif/sweep/process.h"

namespace tosakit::verif {
namespace {

std::string script_of(const SlurmJob& job) {
  return text(
      "#!/bin/sh\n"
      "# Earlier results are deleted before a fresh submission, so a task that is requeued can resume.\n"
      "exec {} --jobs {} --resume --shard \"$SLURM_ARRAY_TASK_ID/{}\" --json "
      "{}/\"shard-$SLURM_ARRAY_TASK_ID.json\"\n",
      job.command, job.cpus, job.shards, shell_word(absolute(job.folder).string()));
}

// Slurm gives % and the backslash a meaning anywhere in this path.
std::string log_pattern(const Path& folder) {
  std::string pattern;
  for (const char letter : absolute(folder).string()) {
    if (letter == '\\')
      fail("Slurm cannot write logs in {}, whose path has a backslash", absolute(folder).string());
    pattern.append(letter == '%' ? 2 : 1, letter);
  }
  return pattern + "/shard-%a.log";
}

// sbatch's answer is "ID" or "ID;CLUSTER", on a line among any warnings.
std::string job_id_in(std::string_view output) {
  for (size_t at = 0; at < output.size(); at = std::min(output.find('\n', at), output.size()) + 1) {
    const std::string_view word = output.substr(at, output.find_first_of(";\n", at) - at);
    if (!word.empty() && word.find_first_not_of("0123456789") == word.npos) return std::string(word);
  }
  return "";
}

}  // namespace

Result<Results> sweep_on_slurm(const SlurmJob& job, const std::atomic<bool>* stop) {
  return capture([&] {
    create_directories(job.folder);
    std::vector<Path> reports;
    for (uint64_t shard = 1; shard <= job.shards; ++shard) {
      const Path& report = reports.emplace_back(job.folder / text("shard-{}.json", shard));
      if (!job.resume && exists(journal_of(report)))
        fail("{} holds an unfinished sweep: pass --resume, or delete it to start again", job.folder.string());
    }
    for (size_t i = 0; i < reports.size() && !job.resume; ++i) remove(reports[i]);
    const Path script = absolute(job.folder) / "job.sh";
    write_file(script, script_of(job));

    const Deadline interruption{.stop = stop};
    const std::string sbatch =
        text("sbatch --parsable --wait --job-name=tosakit --array=1-{} --cpus-per-task={} --output={} {} {}",
             job.shards, job.cpus, shell_word(log_pattern(job.folder)),
             join(job.sbatch_options, " ", shell_word), shell_word(script.string()));
    const ProcessEnd end = run_shell(sbatch, interruption);
    const std::string id = job_id_in(end.output);
    if (interruption.stopped()) {
      if (!id.empty()) run_shell("scancel " + id);
      fail("interrupted: pass --resume to go on");
    }
    // Its exit code cannot tell, since it is that of the tasks.
    if (id.empty()) fail("sbatch did not submit the job: {}", end.output);
    return about(text("job {} has ended, with its logs in {}", id, job.folder.string()),
                 [&] { return merge_shards(reports); });
  });
}

}  // namespace tosakit::verif
