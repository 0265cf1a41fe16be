// Vela's raw output, which ExecuTorch reads.
#include <zip.h>

#include <algorithm>

#include "driver/compile_partition.h"
#include "driver/compile_report.h"
#include "serialization/npy.h"

namespace tosakit {
namespace {

constexpr size_t kRank = 6;

// A stored zip archive in memory.
class NpzWriter {
 public:
  NpzWriter() {
    zlib_filefunc_def memory{
        .zopen_file = [](void* self, const char*, int) { return self; },
        .zwrite_file = [](void* self, void*, const void* bytes,
                          uLong size) { return of(self).write(bytes, size); },
        .ztell_file = [](void* self, void*) { return static_cast<long>(of(self).position_); },
        .zseek_file = [](void* self, void*, uLong offset, int origin) -> long {
          of(self).position_ = offset + (origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                                         : origin == ZLIB_FILEFUNC_SEEK_CUR ? of(self).position_
                                                                            : of(self).bytes_.size());
          return 0;
        },
        .zclose_file = [](void*, void*) { return 0; },
        .zerror_file = [](void*, void*) { return 0; },
        .opaque = this};
    zip_.reset(zipOpen2("", APPEND_STATUS_CREATE, nullptr, &memory));
  }

  void add(const std::string& name, std::string_view descr, const Shape& shape,
           std::span<const std::byte> elements) {
    const std::string header = npy_header(descr, shape);
    const zip_fileinfo undated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    if (zipOpenNewFileInZip(zip_.get(), (name + ".npy").c_str(), &undated, nullptr, 0, nullptr, 0, nullptr, 0,
                            0) != ZIP_OK ||
        zipWriteInFileInZip(zip_.get(), header.data(), header.size()) != ZIP_OK ||
        (!elements.empty() && zipWriteInFileInZip(zip_.get(), elements.data(), elements.size()) != ZIP_OK) ||
        zipCloseFileInZip(zip_.get()) != ZIP_OK) {
      fail("{} cannot be added to the archive", name);
    }
  }

  void add(const std::string& name, const Shape& shape, const std::vector<int64_t>& numbers) {
    add(name, "<i8", shape, std::as_bytes(std::span(numbers)));
  }

  // As one string of bytes, which NumPy does not let be empty.
  void add_blob(const std::string& name, std::span<const std::byte> bytes) {
    constexpr std::byte kFiller[1]{};
    if (bytes.empty()) bytes = kFiller;
    add(name, text("|S{}", bytes.size()), {}, bytes);
  }

  Buffer finish() && {
    zip_.reset();
    return Buffer::copy_of(bytes_);
  }

 private:
  static NpzWriter& of(void* self) { return *static_cast<NpzWriter*>(self); }

  uLong write(const void* bytes, uLong size) {
    bytes_.resize(std::max<size_t>(bytes_.size(), position_ + size));
    std::copy_n(static_cast<const std::byte*>(bytes), size, bytes_.data() + position_);
    position_ += size;
    return size;
  }

  std::vector<std::byte> bytes_;
  size_t position_ = 0;
  std::unique_ptr<void, void (*)(zipFile)> zip_{nullptr, [](zipFile zip) { zipClose(zip, nullptr); }};
};

void add_ports(NpzWriter& npz, const std::string& role, std::span<const Tensor> tensors,
               std::span<const npu::Placement> places) {
  Shape dimensions;
  Shape sizes;
  Shape regions;
  Shape offsets;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Shape& shape = tensors[i].shape();
    if (shape.size() > kRank)
      fail("{} {} has rank {}, and the raw format allows {}", role, i, shape.size(), kRank);
    dimensions.insert(dimensions.end(), kRank - shape.size(), 1);
    dimensions.insert(dimensions.end(), shape.begin(), shape.end());
    sizes.push_back(places[i].bytes.size / tensors[i].size());
    regions.push_back(places[i].region);
    offsets.push_back(places[i].bytes.begin);
  }
  const Shape count{std::ssize(tensors)};
  npz.add(role + "_shape", tensors.empty() ? count : Shape{count[0], kRank}, dimensions);
  npz.add(role + "_elem_size", count, sizes);
  npz.add(role + "_region", count, regions);
  npz.add(role + "_offset", count, offsets);
}

std::vector<Tensor> tensors_named(const Block& block, std::span<const std::string> names) {
  std::vector<Tensor> tensors;
  tensors.reserve(names.size());
  for (const std::string& name : names) tensors.push_back(block.find_tensor(name)->tensor);
  return tensors;
}

}  // namespace

void expect_all_on_npu(const Compilation& result) {
  if (const std::string reasons = list_cpu_operators(result.operators, false); !reasons.empty())
    fail("the raw format has no CPU operators, and these must be:\n{}",
         reasons.substr(0, reasons.size() - 1));
}

void compile_raw(const Block& block, size_t states, std::span<const Tensor> outputs,
                 const CompileOptions& options, Compilation& result) {
  if (block.outputs.size() == states) fail("it has no outputs");
  NpuPartition partition = compile_alone(block, options, states, &result);
  check_partition(block, partition, options, result.notes);
  const npu::MemoryPlan& plan = partition.plan;
  NpzWriter npz;
  npz.add_blob("cmd_data", npu::write_payload(partition.payload));
  npz.add_blob("weight_data", plan.constants.bytes());
  npz.add("weight_region", {}, {npu::kConstantRegion});
  for (const int region : {npu::kScratchRegion, npu::kFastRegion}) {
    const std::string name = region == npu::kFastRegion ? "scratch_fast" : "scratch";
    npz.add(name + "_shape", {1}, {plan.sizes[region]});
    npz.add(name + "_region", {}, {region == npu::kFastRegion && plan.sizes[region] == 0 ? 0 : region});
    npz.add(name + "_size", {}, {plan.sizes[region]});
  }
  const std::span<const std::string> inputs = block.inputs;
  const std::vector<Tensor> results =
      tensors_named(block, std::span(block.outputs).first(block.outputs.size() - states));
  add_ports(npz, "input", tensors_named(block, inputs.first(inputs.size() - states)), plan.inputs);
  add_ports(npz, "output", outputs.empty() ? results : outputs, plan.outputs);
  add_ports(npz, "variable", tensors_named(block, inputs.last(states)), std::span(plan.inputs).last(states));
  result.file = std::move(npz).finish();
  add_partition(result.program, std::move(partition));
}

}  // namespace tosakit
