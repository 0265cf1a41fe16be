#pragma once

#include <set>

#include "driver/model_file.h"
#include "driver/npu_partition.h"
#include "graph/profile.h"
#include "npu/compiler/blocks.h"
#include "npu/compiler/profile.h"
#include "tflite/lowering.h"

// Compiles models for the Ethos-U. docs/compiler.md describes the stages.
namespace tosakit {

enum class Goal : uint8_t { performance, size };
enum class OutputFormat : uint8_t { tflite, raw, tosa };

// In the order of the enumerations' values.
inline constexpr std::string_view kGoalNames[] = {"Performance", "Size"};
inline constexpr std::string_view kFormatNames[] = {"tflite", "raw", "tosa"};
inline constexpr std::string_view kFormatExtensions[] = {".tflite", ".npz", ".tosa"};
inline constexpr std::string_view kPayloadNames[] = {"COP1", "COP2"};

struct CompileOptions {
  npu::Hardware hardware;
  Goal goal = Goal::performance;
  std::optional<OutputFormat> format;       // By default, that of the model.
  std::optional<int64_t> arena_cache_size;  // Overrides the memory mode's.
  std::optional<int64_t> sram_budget;
  npu::PayloadFormat payload = npu::PayloadFormat::cop1;
  bool separate_io = false;
  std::set<std::string> ignored_operators;  // Names of those that are to stay on the CPU.
  bool cpu_only = false;
  bool wants_profile = false;  // Also tries other limits on SRAM, for Compilation::profiles.
  bool check_only = false;     // Stops once it is known where each operator runs.
  tflite::Release release = tflite::Release::tflite_2_19;
  Level level = kLevelNone;  // That a TOSA graph must keep to.
  size_t threads = 1;        // For the self-check.

  // Throws VerdictError for an unknown name or a bad configuration.
  void choose_hardware(const std::string& accelerator, const npu::SystemChoice& system);
  // Why the options keep an operator on the CPU. Empty if they do not.
  [[nodiscard]] std::string reason_to_ignore(const std::string& name) const;
  // Takes the format from the name of the result, if that tells it. Throws VerdictError if they disagree.
  void settle_format(const Path& output);
};

struct PlacedOperator {
  std::string name;    // Such as "CONV_2D".
  std::string kernel;  // What the firmware must have if it is on the CPU, such as "PADV2 version 2".
  std::string description;
  std::string reason;     // Why it stays on the CPU. Empty if it is on the NPU.
  int64_t position = -1;  // In its block or subgraph.
};

struct Compilation {
  OutputFormat format = OutputFormat::tflite;
  std::vector<PlacedOperator> operators;
  Buffer file;
  Graph graph;  // If the format is TOSA.
  NpuProgram program;
  std::vector<std::string> notes;  // From the self-check.
  // For each of the program's partitions, the operator that each kernel operation of its stream comes from.
  std::vector<std::vector<std::string>> origins;
  std::vector<npu::Profile> profiles;  // One for each arena, if the options want them.
};

// Each partition has passed its self-check by the time that these return.
Result<Compilation> compile_file(const Path& path, const CompileOptions& options);
Result<Compilation> compile_file(const ModelFile& file, const CompileOptions& options);
Result<Compilation> compile_tflite(const Buffer& file, const CompileOptions& options);
Result<Compilation> compile_graph(const Graph& graph, const CompileOptions& options);

}  // namespace tosakit
