#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/block_scale.h"
#include "serialization/npy.h"
#include "verif/sweep/process.h"

namespace tosakit::verif {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() {
    std::string name = (absolute(fs::temp_directory_path()) / "tosakit-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr)
      fail("cannot make {}: {}", name, std::generic_category().message(errno));
    path = name;
  }
  ~ScratchFolder() {
    std::error_code ignored;
    remove_all(path, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  Path path;
};

// Each value becomes one word, whether or not its placeholder stands inside quotes.
std::string expand(std::string_view command, const Path& folder) {
  const std::pair<std::string_view, std::string> placeholders[] = {
      {"{desc}", (folder / kDescriptorFile).string()},
      {"{dir}", folder.string()},
      {"{name}", folder.filename().string()}};
  std::string expanded;
  std::string open_quote;
  while (!command.empty()) {
    const auto* found = std::ranges::find_if(
        placeholders, [&](const auto& entry) { return command.starts_with(entry.first); });
    if (found != std::end(placeholders)) {
      expanded.append(open_quote).append(shell_word(found->second)).append(open_quote);
      command.remove_prefix(found->first.size());
      continue;
    }
    const std::string_view next = command.substr(0, command[0] == '\\' && open_quote != "'" ? 2 : 1);
    if (next == open_quote) {
      open_quote.clear();
    } else if (open_quote.empty() && (next == "'" || next == "\"")) {
      open_quote = next;
    }
    expanded += next;
    command.remove_prefix(next.size());
  }
  return expanded;
}

// A private copy, with the case's other files but no earlier result.
void stage(const Case& test, const Path& folder) {
  write_case(test, folder);
  if (test.folder.empty()) return;
  for (const auto& entry : fs::directory_iterator(test.folder)) {
    const std::string name = entry.path().filename().string();
    std::error_code ignored;
    const auto is_result = [&](const CaseOutput& output) {
      return name == output.file || name == scale_file(output.file);
    };
    if (entry.is_regular_file(ignored) && std::ranges::none_of(test.outputs, is_result))
      copy_file(entry.path(), folder / name, fs::copy_options::skip_existing, ignored);
  }
}

Tensor read_result_file(const Case& test, const TensorDef& def, const Path& folder, const std::string& file) {
  constexpr size_t kLargestHeader = 65536;
  const Tensor& declared = def.tensor;
  const Path path = folder / file;
  if (!is_regular_file(path)) fail("it did not write {}", file);
  if (file_size(path) > kLargestHeader + 8 * static_cast<uintmax_t>(declared.size()))
    fail("{} has {} bytes, too many for {}", file, file_size(path), describe(declared));
  return about(file, [&] {
    return to_tensor(parse_npy(read_file(path)).value(), declared.type(), leeway_for(*test.graph, def))
        .value();
  });
}

Tensor read_result(const Case& test, const CaseOutput& output, const Path& folder) {
  const TensorDef& def = declaration_of(test, output);
  const Tensor& declared = def.tensor;
  if (!is_block_scaled(declared.type())) return read_result_file(test, def, folder, output.file);
  const Tensor values = read_result_file(test, {.tensor = {value_type(declared.type()), declared.shape()}},
                                         folder, output.file);
  return with_scales(values, read_result_file(test, {.tensor = {DType::fp8ue8m0, declared.shape()}}, folder,
                                              scale_file(output.file).string()));
}

Response failure(std::string cause, std::string detail) {
  return {.kind = Response::Kind::failed, .cause = std::move(cause), .detail = std::move(detail)};
}

Response response_to(const ProcessEnd& end, const Case& test, const Path& folder) {
  using Kind = ProcessEnd::Kind;
  constexpr int kShellSignals = 128;  // A shell exits with this plus the signal that ended its command.
  if (end.kind == Kind::timeout) return failure("timeout", "it was killed");
  if (end.kind == Kind::flood)
    return failure("output flood",
                   text("it printed more than {} MiB, and was killed", kMaxProcessOutput >> 20));
  const int signal = end.kind == Kind::signal ? end.code : end.code - kShellSignals;
  if (const char* name = signal > 0 ? ::sigabbrev_np(signal) : nullptr)
    return failure("crash", text("it ended by signal {} (SIG{})", signal, name));
  if (end.code == static_cast<int>(Status::error))
    return {.kind = Response::Kind::illegal, .detail = "exit code 2"};
  if (end.code == kUnsupportedExitCode) return {.kind = Response::Kind::unsupported};
  if (end.code != 0) return failure("exit code", text("it exited with {}", end.code));
  if (test.expects_error) return {};

  Response response;
  const Verdict verdict = verdict_of([&] {
    for (const CaseOutput& output : test.outputs)
      response.results.push_back(read_result(test, output, folder));
  });
  return verdict.ok() ? response : failure("no result", "it exited with 0, but " + verdict.message());
}

}  // namespace

System command_system(const std::string& command) {
  if (command.find_first_not_of(" \t\n") == command.npos) fail("the command is empty");
  // A shell's syntax error has the exit code of an illegal graph.
  const ProcessEnd parsed = run_shell("/bin/sh -n -c " + shell_word(expand(command, {})));
  if (parsed.code != 0) fail("the shell cannot parse the command: {}", parsed.output);
  const auto run = [command](const Case& test, const Deadline& deadline) {
    const ScratchFolder scratch;
    const Path leaf = Path(test.name).filename();
    const Path folder = scratch.path / (leaf.empty() || leaf == "." || leaf == ".." ? "case" : leaf);
    stage(test, folder);
    ProcessEnd end = run_shell(expand(command, folder), deadline);
    Response response = response_to(end, test, folder);
    response.log = std::move(end.output);
    return response;
  };
  return {run, best_target()};
}

}  // namespace tosakit::verif
