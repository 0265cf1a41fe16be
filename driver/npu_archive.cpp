#include "driver/npu_archive.h"

#include <unzip.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "serialization/npy.h"

namespace tosakit {
namespace {

zlib_filefunc64_def memory_reader(const Buffer& bytes) {
  return {
      .zopen64_file = [](void* source, const void*, int) -> void* {
        const auto* buffer = static_cast<const Buffer*>(source);
        return ::fmemopen(buffer->data(), buffer->size(), "r");
      },
      .zread_file = [](void*, void* file, void* target, uLong size) -> uLong {
        return std::fread(target, 1, size, static_cast<std::FILE*>(file));
      },
      .ztell64_file = [](void*, void* file) -> ZPOS64_T { return std::ftell(static_cast<std::FILE*>(file)); },
      .zseek64_file = [](void*, void* file, ZPOS64_T offset, int origin) -> long {
        static_assert(ZLIB_FILEFUNC_SEEK_CUR == SEEK_CUR && ZLIB_FILEFUNC_SEEK_END == SEEK_END);
        return std::fseek(static_cast<std::FILE*>(file), static_cast<long>(offset), origin);
      },
      .zclose_file = [](void*, void* file) { return std::fclose(static_cast<std::FILE*>(file)); },
      .zerror_file = [](void*, void* file) { return std::ferror(static_cast<std::FILE*>(file)); },
      .opaque = const_cast<Buffer*>(&bytes)};
}

class Npz {
 public:
  // The bytes must outlive it.
  explicit Npz(const Buffer& bytes) : zip_(nullptr, unzClose) {
    zlib_filefunc64_def memory = memory_reader(bytes);
    zip_.reset(unzOpen2_64("", &memory));
    if (!zip_) fail("the zip archive is damaged or cut short");
  }

  [[nodiscard]] bool has(const std::string& name) const {
    return unzLocateFile(zip_.get(), (name + ".npy").c_str(), 1) == UNZ_OK;
  }

  [[nodiscard]] NpyArray array(const std::string& name) const {
    if (!has(name)) fail("it has no array '{}', so it is not Vela's raw output", name);
    return about(name, [&] { return parse_npy(current_file()).value(); });
  }

  // Vela writes a blob as one long string, or as an array of bytes.
  [[nodiscard]] Buffer blob(const std::string& name) const {
    const NpyArray bytes = array(name);
    if (bytes.kind != 'S' && bytes.item_size != 1 && bytes.data.size() > 0)
      fail("{}: expected bytes, found {}", name, bytes.type_name());
    return bytes.data;
  }

  // An empty list has floats for its type.
  [[nodiscard]] std::vector<int64_t> numbers(const std::string& name) const {
    const NpyArray values = array(name);
    if (values.data.size() == 0) return {};
    std::vector<int64_t> all =
        about(name, [&] { return to_tensor(values, DType::int48).value().integers(); });
    if (std::ranges::min(all) < 0) fail("{} is negative", name);
    return all;
  }

  [[nodiscard]] int64_t number(const std::string& name) const {
    const std::vector<int64_t> all = numbers(name);
    if (all.size() != 1) fail("{} has {} values, where one was expected", name, all.size());
    return all[0];
  }

 private:
  [[nodiscard]] Buffer current_file() const {
    unz_file_info64 info;
    if (unzGetCurrentFileInfo64(zip_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0) != UNZ_OK ||
        info.uncompressed_size > INT32_MAX || unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
      fail("it cannot be unpacked");
    }
    Buffer bytes = Buffer::allocate(info.uncompressed_size);
    const int read = unzReadCurrentFile(zip_.get(), bytes.data(), bytes.size());
    if (unzCloseCurrentFile(zip_.get()) != UNZ_OK || read != static_cast<int>(bytes.size()))
      fail("it is damaged: its size or checksum is wrong");
    return bytes;
  }

  std::unique_ptr<void, int (*)(unzFile)> zip_;
};

int checked_region(std::string_view what, int64_t region) {
  if (region <= npu::kConstantRegion || region >= npu::kRegions)
    fail("{} is in region {}, which cannot be written", what, region);
  return static_cast<int>(region);
}

// `role` is "input", "output" or "variable".
std::vector<Tensor> read_tensors(const Npz& npz, const std::string& role, npu::MemoryPlan& plan,
                                 std::vector<npu::Placement>& places) {
  const std::vector<int64_t> sizes = npz.numbers(role + "_elem_size");
  const std::vector<int64_t> regions = npz.numbers(role + "_region");
  const std::vector<int64_t> offsets = npz.numbers(role + "_offset");
  const std::vector<int64_t> dimensions = npz.numbers(role + "_shape");
  const size_t count = sizes.size();
  if (regions.size() != count || offsets.size() != count ||
      dimensions.size() % std::max<size_t>(count, 1) != 0)
    fail("its {}_ arrays differ in length", role);

  std::vector<Tensor> tensors;
  for (size_t i = 0; i < count; ++i) {
    constexpr DType kTypes[] = {DType::int8, DType::int16, DType::int32, DType::int48};
    const auto* type = std::ranges::find(kTypes, static_cast<size_t>(sizes[i]), element_size);
    const std::string name = text("{} {}", role, i);
    if (type == std::end(kTypes)) fail("{} has elements of {} bytes", name, sizes[i]);
    const auto shape =
        std::span(dimensions).subspan(i * (dimensions.size() / count), dimensions.size() / count);
    const Tensor& tensor = tensors.emplace_back(*type, Shape(shape.begin(), shape.end()));
    Buffer::expect_room(tensor.byte_size());
    const npu::Placement& place = places.emplace_back(npu::Placement{
        name, checked_region(name, regions[i]), {offsets[i], static_cast<int64_t>(tensor.byte_size())}});
    // The file gives sizes only for the scratch regions.
    if (place.region > npu::kFastRegion)
      plan.sizes[place.region] = std::max(plan.sizes[place.region], place.bytes.end());
  }
  return tensors;
}

}  // namespace

bool is_zip(const Buffer& bytes) { return bytes.chars().starts_with("PK\x03\x04"); }

NpuArchive read_npu_archive(const Buffer& bytes) {
  const Npz npz(bytes);
  NpuArchive archive;
  NpuPartition& partition = archive.program.partitions.emplace_back();
  partition.name = "cmd_data";
  partition.payload =
      about(partition.name, [&] { return npu::parse_payload(npz.blob(partition.name).bytes()); });
  npu::MemoryPlan& plan = partition.plan;
  plan.constants = npz.blob("weight_data");
  if (npz.number("weight_region") != npu::kConstantRegion)
    fail("weight_region is not {}", npu::kConstantRegion);
  for (const std::string name : {"scratch_fast", "scratch"}) {
    if (const int64_t size = npz.number(name + "_shape"); size > 0)
      plan.sizes[checked_region(name, npz.number(name + "_region"))] = size;
  }
  archive.inputs = read_tensors(npz, "input", plan, plan.inputs);
  archive.outputs = read_tensors(npz, "output", plan, plan.outputs);
  if (npz.has("variable_offset")) read_tensors(npz, "variable", plan, plan.inputs);

  archive.program.constants_size = static_cast<int64_t>(plan.constants.size());
  archive.program.fast_size = plan.sizes[npu::kFastRegion];
  for (const int64_t size : plan.sizes) archive.program.arena_size += size;
  archive.program.arena_size -= archive.program.fast_size;
  return archive;
}

}  // namespace tosakit
