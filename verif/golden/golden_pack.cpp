#include "verif/golden/golden_pack.h"

#include <mbedtls/md.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/printable.h"
#include "core/version.h"
#include "driver/npu_partition.h"
#include "driver/session.h"
#include "driver/tensor_json.h"
#include "npu/simulator/simulator.h"
#include "verif/golden/c_header.h"

namespace tosakit {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kManifestVersion = 1;
constexpr std::array<std::string_view, 4> kFormatNames = {"npy", "bin", "hex", "c"};

void append_hex(std::string& digits, std::byte value) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  digits += kDigits[std::to_integer<size_t>(value) / 16];
  digits += kDigits[std::to_integer<size_t>(value) % 16];
}

std::string sha256(std::span<const std::byte> bytes) {
  std::array<std::byte, 32> digest{};
  if (mbedtls_md(mbedtls_md_info_from_type(MBEDTLS_MD_SHA256),
                 reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                 reinterpret_cast<unsigned char*>(digest.data())) != 0) {
    fail("this build of Mbed TLS has no SHA-256");
  }
  std::string digits;
  for (const std::byte value : digest) append_hex(digits, value);
  return digits;
}

// One little-endian word on each line, so the first element is in the lowest bits. Zeros fill the last word.
std::string memory_image(std::span<const std::byte> bytes, size_t word_size) {
  std::string lines;
  lines.reserve(divide_up(bytes.size(), word_size) * (2 * word_size + 1));
  for (size_t word = 0; word < bytes.size(); word += word_size) {
    for (size_t at = word + word_size; at-- > word;)
      append_hex(lines, at < bytes.size() ? bytes[at] : std::byte{});
    lines += '\n';
  }
  return lines;
}

class Pack {
 public:
  explicit Pack(const GoldenRequest& request) : request_(request), header_(request.name) {
    if (request.word_bits % 8 != 0)
      fail("a word of {} bits is not a whole number of bytes", request.word_bits);
  }

  void add(Role role, size_t run, const std::string& stem, const ModelTensor& tensor, const Tensor& value) {
    const NpyArray array = tensor.to_array(value);
    const std::string name = run_prefix(run) + stem;
    Json entry = {{"run", run}, {"role", name_of(role)}};
    entry.update(json_of(tensor));
    entry["id"] = stem;
    if (role == Role::layer) entry["operator"] = tensor.producer;
    entry["bytes"] = array.data.size();
    entry["sha256"] = sha256(array.data.bytes());
    if (wants(GoldenFormat::npy)) tensor.write_npy(files_, listed(entry, name, "npy"), value);
    if (wants(GoldenFormat::bin)) files_.add(listed(entry, name, "bin"), array.data.chars());
    if (wants(GoldenFormat::hex)) {
      const size_t word_size = request_.word_bits == 0 ? array.item_size : request_.word_bits / 8;
      entry["hex_word_bits"] = 8 * word_size;
      files_.add(listed(entry, name, "hex"), memory_image(array.data.bytes(), word_size));
    }
    if (wants(GoldenFormat::c)) entry["c_array"] = header_.add(role, run, name, tensor, array);
    tensors_.push_back(std::move(entry));
  }

  // What a test bench for the NPU itself loads, and must find.
  void add_image(const std::string& name, Json entry, std::span<const std::byte> bytes) {
    constexpr size_t kWordSize = 4;
    make_folder(request_.folder);
    entry["bytes"] = bytes.size();
    entry["sha256"] = sha256(bytes);
    files_.add(listed(entry, name, "bin"), {bytes});
    if (wants(GoldenFormat::hex)) {
      const size_t word_size = request_.word_bits == 0 ? kWordSize : request_.word_bits / 8;
      entry["hex_word_bits"] = 8 * word_size;
      files_.add(listed(entry, name, "hex"), memory_image(bytes, word_size));
    }
    images_.push_back(std::move(entry));
  }

  void add_streams(const NpuProgram& program) {
    for (size_t index = 0; index < program.partitions.size(); ++index) {
      const NpuPartition& partition = program.partitions[index];
      add_image(
          text("npu{}_commands", index),
          {{"partition", index}, {"role", "commands"}, {"accelerator", partition.payload.accelerator->name}},
          std::as_bytes(std::span(partition.payload.words)));
      add_image(text("npu{}_region0", index),
                {{"partition", index}, {"role", "constants"}, {"region", npu::kConstantRegion}},
                partition.plan.constants.bytes());
    }
  }

  // `call` counts the partitions that have run earlier in the run.
  void add_regions(size_t run, size_t call, size_t index, const npu::MemoryPlan& plan,
                   npu::Simulator& simulator, std::string_view moment) {
    for (int region = npu::kScratchRegion; region < npu::kRegions; ++region) {
      if (plan.sizes[region] == 0) continue;
      add_image(text("{}call{}_region{}_{}", run_prefix(run), call, region, moment),
                {{"partition", index}, {"role", moment}, {"region", region}, {"run", run}, {"call", call}},
                simulator.bytes({.region = region, .bytes = {0, plan.sizes[region]}}));
    }
  }

  size_t finish(const LoadedModel& model, size_t runs) {
    Json manifest = {{"format", "tosakit golden pack"},
                     {"version", kManifestVersion},
                     {"tosakit", release()},
                     {"model",
                      {{"file", printable(model.path.filename().string())},
                       {"sha256", sha256(read_file(model.path, FileAccess::map).bytes())}}},
                     {"runs", runs}};
    if (model.source)
      manifest["match"] = request_.release == tflite::Release::litert_2_4 ? "litert" : "tflite";
    if (const InputSource& source = request_.inputs; source.files.empty() && !source.folder) {
      manifest["seed"] = source.seed.value_or(0);
    }
    if (wants(GoldenFormat::c)) {
      manifest["c_header"] = request_.name + ".h";
      header_.write(files_, request_.folder / (request_.name + ".h"), runs);
    }
    manifest["tensors"] = tensors_;
    if (model.npu) manifest["npu"] = images_;
    files_.add(request_.folder / "manifest.json", manifest.dump(2) + '\n');
    files_.commit();
    return tensors_.size();
  }

 private:
  [[nodiscard]] bool wants(GoldenFormat format) const {
    return request_.formats.empty() || request_.formats.contains(format);
  }

  Path listed(Json& entry, const std::string& name, const char* extension) const {
    const std::string file = text("{}.{}", name, extension);
    entry["files"][extension] = file;
    return request_.folder / file;
  }

  const GoldenRequest& request_;
  OutputFiles files_;
  CHeader header_;
  Json tensors_ = Json::array();
  Json images_ = Json::array();
};

GoldenReport write(const GoldenRequest& request) {
  Pack pack(request);
  const Stimulus stimulus(request);
  const LoadedModel& model = stimulus.model();
  Session session =
      Session::open(model, request.options, request.layers ? Record::layers : Record::nothing).value();
  if (model.npu) pack.add_streams(*model.npu);
  for (size_t run = 0; run < stimulus.runs(); ++run) {
    if (model.npu) {
      *model.npu_observer = [&, run, call = size_t{0}](size_t index, npu::Simulator& simulator,
                                                       bool is_after) mutable {
        pack.add_regions(run, call, index, model.npu->partitions[index].plan, simulator,
                         is_after ? "after" : "before");
        if (is_after) ++call;
      };
    }
    const std::vector<Tensor> inputs = stimulus.inputs(run);
    const Inference inference = session.run(inputs).value();
    make_folder(request.folder);
    for (size_t i = 0; i < inputs.size(); ++i)
      pack.add(Role::input, run, text("in{}", i), model.inputs[i], inputs[i]);
    for (const LayerValue& found : inference.layers)
      pack.add(Role::layer, run, found.stem(), *found.layer, found.value);
    for (size_t i = 0; i < model.outputs.size(); ++i) {
      pack.add(Role::output, run, text("out{}", i), model.outputs[i], inference.outputs[i]);
    }
  }
  model.collected_verdict().throw_unless_ok();
  return {stimulus.runs(), pack.finish(model, stimulus.runs()), model.collected_notes()};
}

}  // namespace

GoldenFormat parse_golden_format(std::string_view name) {
  const auto* found = std::ranges::find(kFormatNames, lower_case(name));
  if (found == kFormatNames.end()) fail("'{}' is not one of {}", name, join(kFormatNames));
  return static_cast<GoldenFormat>(found - kFormatNames.begin());
}

Result<GoldenReport> write_golden_pack(const GoldenRequest& request) {
  return capture([&] { return write(request); });
}

}  // namespace tosakit
