#pragma once

#include <unordered_map>

#include "npu/compiler/schedule.h"

namespace tosakit::npu {

// The life of the arena, through the CPU's operators and every step of every partition.
class Timeline {
 public:
  explicit Timeline(const Hardware& hardware) : hardware_(&hardware) {}

  Area& add(std::string name, int64_t bytes);
  [[nodiscard]] int64_t now() const { return now_; }
  void advance() { ++now_; }
  // Runs a partition on areas that were added here. Any further inputs and outputs are its own.
  void run(Schedule& schedule, std::span<Area* const> inputs = {}, std::span<Area* const> outputs = {});

  // Those that take room.
  std::vector<Area*> areas();
  // Once those are placed, tells the schedules.
  void pass_on_addresses();

  // What is live while a partition runs, counted in its own steps. Reserves are left out.
  [[nodiscard]] std::vector<Tenancy> taken_during(const Schedule& schedule) const;
  // The bytes that are live while a partition runs, and that it knows nothing of.
  [[nodiscard]] int64_t bystanders_of(const Schedule& schedule) const;
  // The most bytes that are live while no partition runs.
  int64_t cpu_peak();
  // When each run of a partition starts.
  [[nodiscard]] const Shape& starts_of(const Schedule& schedule) const {
    return starts_.find(&schedule)->second;
  }

 private:
  const Hardware* hardware_;
  std::deque<Area> areas_;
  std::unordered_map<const Area*, Area*> counterparts_;  // From a schedule's areas to ours.
  std::map<Schedule*, Shape, std::less<>> starts_;
  int64_t now_ = 0;
};

}  // namespace tosakit::npu
