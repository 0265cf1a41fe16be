#include "serialization/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "core/block_scale.h"
#include "core/strided_copy.h"
#include "serialization/constant_data.h"

namespace tosakit {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kMaxRank = 64;  // numpy's own limit.

// Reads the Python dictionary that describes the array.
class HeaderReader {
 public:
  explicit HeaderReader(std::string_view header) : header_(header) {}

  std::string_view descr() {
    seek("descr");
    if (!skip("'") && !skip("\"")) fail("it holds records, not numbers");
    return rest_.substr(0, rest_.find_first_of("'\""));
  }

  bool fortran_order() {
    seek("fortran_order");
    if (skip("True")) return true;
    expect(skip("False"));
    return false;
  }

  Shape shape() {
    seek("shape");
    expect(skip("("));
    Shape dimensions;
    while (!skip(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      expect(error == std::errc() && size >= 0 && dimensions.size() < kMaxRank);
      dimensions.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      skip("L");  // Python 2's long integers.
      expect(skip(",") || rest_.starts_with(')'));
    }
    return dimensions;
  }

 private:
  static void expect(bool sound) {
    if (!sound) fail("its .npy header is corrupt");
  }

  bool skip(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void seek(std::string_view key) {
    const size_t position = header_.find(key);
    expect(position != std::string_view::npos);
    rest_ = header_.substr(position + key.size());
    expect((skip("'") || skip("\"")) && skip(":"));
  }

  std::string_view header_;
  std::string_view rest_;
};

// Returns the header, and the offset of the elements.
std::pair<std::string_view, size_t> split_header(std::string_view file) {
  if (file.empty()) fail("the file is empty, so it is not a .npy file");
  if (!file.starts_with(kMagic)) fail("not a .npy file");
  constexpr size_t kLengthAt = kMagic.size() + 2;
  if (file.size() < kLengthAt + sizeof(uint32_t)) fail("the file is truncated in its header");
  const int version = static_cast<uint8_t>(file[kMagic.size()]);
  if (version < 1 || version > 3) fail("it has .npy version {}, and this release reads 1 to 3", version);
  const size_t length_size = version == 1 ? 2 : 4;
  size_t length = 0;
  std::memcpy(&length, file.data() + kLengthAt, length_size);
  const size_t start = kLengthAt + length_size;
  if (length > file.size() - start) fail("the file is truncated in its header");
  return {file.substr(start, length), start + length};
}

Buffer to_c_order(const NpyArray& array) {
  const Shape strides = dense_strides(array.shape);
  std::vector<CopyAxis> axes;
  int64_t step = 1;
  for (size_t axis = 0; axis < strides.size(); step *= array.shape[axis++]) {
    axes.push_back({array.shape[axis], step, strides[axis]});
  }
  Buffer ordered = Buffer::allocate(array.data.size());
  strided_copy(array.data.data(), ordered.data(), array.item_size, axes);
  return ordered;
}

NpyArray parse(const Buffer& bytes) {
  const auto [header_text, offset] = split_header(bytes.chars());
  HeaderReader header(header_text);
  std::string_view descr = header.descr();
  const bool big_endian = descr.starts_with('>');
  if (descr.find_first_of("<>|=") == 0) descr.remove_prefix(1);
  NpyArray array{.kind = descr.empty() ? '\0' : descr[0], .item_size = 1, .shape = header.shape()};
  if (int64_t length = 0;
      array.kind == 'S' && std::from_chars(descr.begin() + 1, descr.end(), length).ptr == descr.end()) {
    array.shape.push_back(length);
  } else if (descr.size() == 2 && descr.find_first_of("biufV") == 0 && descr.find_first_of("1248") == 1) {
    array.item_size = descr[1] - '0';
  } else {
    fail("it holds '{}', which is no type of TOSA's", descr);
  }

  const size_t count = element_count(array.shape);
  const size_t available = (bytes.size() - offset) / array.item_size;
  if (count > available) {
    fail("the file is truncated: shape {} needs {} values, and it has {}", to_string(array.shape), count,
         available);
  }
  array.data = bytes.slice(offset, count * array.item_size);
  if (big_endian || reinterpret_cast<uintptr_t>(array.data.data()) % array.item_size != 0) {
    array.data = Buffer::copy_of(array.data.bytes());
  }
  for (size_t i = 0; big_endian && i < count; ++i) {
    std::reverse(array.data.data() + i * array.item_size, array.data.data() + (i + 1) * array.item_size);
  }
  if (header.fortran_order() && count > 1) array.data = to_c_order(array);
  return array;
}

template <class Source>
Tensor narrow_integers(const NpyArray& array, DType type, IntegerRange range) {
  Tensor tensor = Tensor::uninitialized(type, array.shape);
  const auto* values = array.data.data<const Source>();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Source value = array.kind == 'b' ? values[i] != 0 : values[i];
    if (std::cmp_less(value, range.min) || std::cmp_greater(value, range.max)) {
      fail("element {} is {}, which {} cannot hold", to_string(index_at(array.shape, i)), +value,
           name_of(type));
    }
    tensor.set_integer(i, static_cast<int64_t>(value));
  }
  return tensor;
}

Tensor convert_integers(const NpyArray& array, DType type, NpyLeeway leeway) {
  IntegerRange range = range_of(type);
  if (leeway.unsigned_range && bit_width(type) <= 16) range.max = range_of(type, true).max;
  if (leeway.descr.find('u') != std::string_view::npos) range = range_of(type, true);
  // An int4 is stored in a byte, so an unsigned byte gives the bits of that byte.
  const bool is_signed = array.kind == 'i' || (type == DType::int4 && array.item_size == 1);
  const auto narrow = [&]<class Signed>(Signed) {
    return is_signed ? narrow_integers<Signed>(array, type, range)
                     : narrow_integers<std::make_unsigned_t<Signed>>(array, type, range);
  };
  switch (array.item_size) {
    case 1: return narrow(int8_t{});
    case 2: return narrow(int16_t{});
    case 4: return narrow(int32_t{});
    default: return narrow(int64_t{});
  }
}

// Bytes hold fp4 and fp6 packed along the last axis. ml_dtypes writes them as void, one to a byte.
Tensor convert_sub_byte_floats(const NpyArray& array, DType type) {
  const int width = bit_width(type);
  if (array.kind == 'V') {
    const Tensor tensor(type, array.shape, array.data);
    return decode_constant(tensor, encode_constant(tensor));  // Which clears the unused bits.
  }
  Shape shape = array.shape;
  if (shape.empty() || shape.back() > INT32_MAX || shape.back() * 8 % width != 0)
    fail("its rows, in shape {}, are not whole numbers of packed {} values", to_string(shape), name_of(type));
  shape.back() = shape.back() * 8 / width;
  return decode_constant({type, shape}, array.data);
}

// Each element is a value's byte, and then its scale's.
Tensor convert_scaled_elements(const NpyArray& array, DType type) {
  const Tensor tensor(type, array.shape, array.data);
  if (!has_whole_blocks(array.shape) || with_scales(values_of(tensor), scales_of(tensor)) != tensor)
    fail("each {} elements along the last axis of {} must have one scale", kBlockLength, describe(tensor));
  return tensor;
}

Tensor convert(const NpyArray& array, DType type, NpyLeeway leeway) {
  if (is_block_scaled(type)) {
    if (array.kind == 'V' && array.item_size == element_size(type))
      return convert_scaled_elements(array, type);
    fail("it holds {}, and the tensor is {}, which needs values and scales", array.type_name(),
         name_of(type));
  }
  if (is_float(type) && bit_width(type) < 8 && array.item_size == 1 &&
      (array.kind == 'u' || array.kind == 'V'))
    return convert_sub_byte_floats(array, type);
  const bool same_width = 8 * array.item_size == static_cast<size_t>(bit_width(type));
  if (is_float(type)) {
    if (leeway.fp64 && array.kind == 'f' && array.item_size == 8)
      return {DType::fp64, array.shape, array.data};
    if (leeway.descr == npy_descr(DType::fp32) && array.kind == 'f' && array.item_size == sizeof(float)) {
      return exactly_as_bf16({DType::fp32, array.shape, array.data});
    }
    // ml_dtypes writes fp8e5m2 as a one-byte float, and bf16 and fp8e4m3 as void.
    const bool as_float = type != DType::bf16 && type != DType::fp8e4m3 && !is_mx(type);
    const bool as_void = is_narrow_float(type) && type != DType::fp16;
    if (same_width && (array.kind == 'u' || (array.kind == 'f' && as_float) ||
                       (array.kind == 'V' && as_void) || (array.kind == 'i' && type == DType::mxint8))) {
      return {type, array.shape, array.data};
    }
  } else if (array.kind == 'i' || array.kind == 'u') {
    return same_width ? Tensor(type, array.shape, array.data) : convert_integers(array, type, leeway);
  } else if (array.kind == 'b' && type == DType::boolean) {
    const auto is_plain = [](std::byte value) { return value <= std::byte{1}; };
    const bool plain = array.item_size == 1 && std::ranges::all_of(array.data.bytes(), is_plain);
    return plain ? Tensor(type, array.shape, array.data) : convert_integers(array, type, leeway);
  }
  fail("it holds {}, and the tensor is {} (numpy's '{}')", array.type_name(), name_of(type), npy_descr(type));
}

}  // namespace

std::string NpyArray::type_name() const {
  if (kind == 'b') return "bool";
  if (kind == 'S') return "text";
  const char* const family = kind == 'i' ? "int" : kind == 'u' ? "uint" : kind == 'f' ? "float" : "void";
  return text("{}{}", family, 8 * item_size);
}

Result<NpyArray> parse_npy(const Buffer& bytes) {
  return capture([&] { return parse(bytes); });
}

Result<Tensor> to_tensor(const NpyArray& array, DType type, NpyLeeway leeway) {
  return capture([&] { return convert(array, type, leeway); });
}

Result<Tensor> read_npy(const Path& path, DType type, NpyLeeway leeway) {
  return capture([&] {
    if (is_block_scaled(type)) {
      const Tensor values = read_npy(path, value_type(type), leeway).value();
      const Tensor scales = read_npy(scale_file(path), DType::fp8ue8m0, leeway).value();
      return about(path.string(), [&] { return with_scales(values, scales); });
    }
    const Buffer bytes = read_file(path);
    return about(path.string(), [&] { return convert(parse(bytes), type, leeway); });
  });
}

Path scale_file(const Path& values) {
  return values.parent_path() / (values.stem().string() + "_scale" + values.extension().string());
}

std::string_view npy_descr(DType type) {
  if (is_block_scaled(type)) return "<V2";
  switch (type) {
    case DType::boolean: return "|b1";
    case DType::int16: return "<i2";
    case DType::int32: return "<i4";
    case DType::int48:
    case DType::int64:
    case DType::shape: return "<i8";
    case DType::fp4e2m1:
    case DType::fp6e2m3:
    case DType::fp6e3m2:
    case DType::fp8ue8m0:
    case DType::fp8e4m3: return "<V1";
    case DType::mxint8:
    case DType::fp8e5m2: return "|u1";
    case DType::fp16: return "<f2";
    case DType::bf16: return "<V2";
    case DType::fp32: return "<f4";
    case DType::fp64: return "<f8";
    default: return "|i1";
  }
}

std::string npy_header(std::string_view descr, const Shape& shape) {
  constexpr size_t kPreamble = kMagic.size() + 4;
  std::string header = text("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", descr,
                            join(shape), shape.size() == 1 ? "," : "");
  header.resize(round_up<size_t>(kPreamble + header.size() + 1, 64) - kPreamble - 1, ' ');
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size()),
                                          static_cast<char>(header.size() >> 8)};
  return std::string(kMagic) + version_and_length + header;
}

void encode_npy(const Path& path, const Tensor& tensor, std::string_view descr, NpySink sink) {
  if (is_block_scaled(tensor.type())) {
    encode_npy(path, values_of(tensor), {}, sink);
    return encode_npy(scale_file(path), scales_of(tensor), {}, sink);
  }
  const int width = bit_width(tensor.type());
  if (Shape shape = tensor.shape();
      is_float(tensor.type()) && width < 8 && !shape.empty() && shape.back() * width % 8 == 0) {
    shape.back() = shape.back() * width / 8;
    return sink(path, npy_header("|u1", shape), encode_constant(tensor).bytes());
  }
  if (descr.empty() || tensor.type() == DType::fp64) descr = npy_descr(tensor.type());
  const bool widens = tensor.type() == DType::bf16 && descr == npy_descr(DType::fp32);
  const Tensor stored = widens ? Tensor::of(DType::fp32, tensor.shape(), tensor.reals()) : tensor;
  sink(path, npy_header(descr, tensor.shape()), stored.bytes());
}

void add_npy(OutputFiles& files, const Path& path, const Tensor& tensor, std::string_view descr) {
  encode_npy(path, tensor, descr,
             [&](const Path& file, std::string_view header, std::span<const std::byte> elements) {
               files.add(file, {std::as_bytes(std::span(header)), elements});
             });
}

Verdict write_npy(const Path& path, const Tensor& tensor) {
  return verdict_of([&] {
    OutputFiles files;
    add_npy(files, path, tensor);
    files.commit();
  });
}

}  // namespace tosakit
