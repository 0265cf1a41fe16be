#include "verif/golden/c_header.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "driver/loaded_model.h"

namespace tosakit {
namespace {

constexpr int kHeaderVersion = 1;
constexpr size_t kNumbersPerLine = 16;

constexpr std::string_view kPreamble =
    R"(/* Golden tensors, written by tosakit. Runs are consecutive calls, which keep state. */
#ifndef {1}_H
#define {1}_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define {1}_FORMAT_VERSION {2}
#define {1}_RUNS {3}

/* A float32 may be off by this share of its tensor's largest finite value. */
#ifndef {1}_TOLERANCE
#define {1}_TOLERANCE 1e-5f
#endif

typedef struct {{
  const char *name;
  const char *type; /* Floats narrower than 32 bits are given as their bits. */
  unsigned run;
  const void *data;
  size_t count;
  size_t element_size;
  int is_float32;
  float scale; /* 0 unless the tensor is quantized as a whole. */
  int32_t zero_point;
}} {0}_tensor;

/* How many elements of `actual` are wrong. */
static inline size_t {0}_mismatches(const {0}_tensor *expected, const void *actual) {{
  const size_t size = expected->element_size;
  const float *floats = expected->is_float32 ? (const float *)expected->data : NULL;
  float allowed = 0;
  size_t wrong = 0;
  size_t i;
  for (i = 0; floats && i < expected->count; ++i) {{
    const float share = {1}_TOLERANCE * (floats[i] < 0 ? -floats[i] : floats[i]);
    if (isfinite(share) && share > allowed) allowed = share;
  }}
  for (i = 0; i < expected->count; ++i) {{
    const char *given = (const char *)actual + i * size;
    float value;
    if (memcmp(given, (const char *)expected->data + i * size, size) == 0) continue;
    if (floats) {{
      memcpy(&value, given, sizeof value);
      if (isnan(value) && isnan(floats[i])) continue;
      if (value - floats[i] <= allowed && floats[i] - value <= allowed) continue;
    }}
    ++wrong;
  }}
  return wrong;
}}
)";

std::string upper_case(std::string word) {
  for (char& c : word) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return word;
}

// Octal escapes are of fixed length, and leave no quote, backslash or trigraph.
std::string string_literal(std::string_view raw) {
  std::string literal = "\"";
  for (const char c : raw) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    plain ? literal += c : literal += text("\\{:03o}", static_cast<uint8_t>(c));
  }
  return literal + '"';
}

std::string float_literal(float value) {
  if (std::isnan(value)) return "NAN";
  if (std::isinf(value)) return value < 0 ? "-INFINITY" : "INFINITY";
  return text("{:.8e}f", value);
}

bool is_float32(const NpyArray& array) { return array.kind == 'f' && array.item_size == sizeof(float); }

void append_element(std::string& code, const NpyArray& array, size_t index) {
  uint64_t bits = 0;
  std::memcpy(&bits, array.data.data() + index * array.item_size, array.item_size);
  if (is_float32(array)) {
    code += float_literal(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    return;
  }
  const size_t unused = array.kind == 'i' ? 64 - 8 * array.item_size : 0;
  std::array<char, 24> digits{};
  code.append(
      digits.begin(),
      std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(bits << unused) >> unused).ptr);
}

}  // namespace

std::string_view name_of(Role role) {
  constexpr std::string_view kNames[] = {"input", "output", "layer"};
  return kNames[static_cast<size_t>(role)];
}

CHeader::CHeader(std::string name) : name_(std::move(name)) {
  if (name_.empty() || file_stem(name_) != name_ || name_[0] <= '9')
    fail("the name '{}' is not a C identifier", name_);
}

std::string CHeader::add(Role role, size_t run, const std::string& stem, const ModelTensor& tensor,
                         const NpyArray& array) {
  std::string identifier = name_ + '_';
  for (const char c : stem) identifier += c == '-' ? "_pass" : std::string(1, c);
  const size_t count = array.data.size() / array.item_size;
  const std::string type =
      is_float32(array) ? "float" : text("{}int{}_t", array.kind == 'i' ? "" : "u", 8 * array.item_size);
  arrays_ +=
      text("\n/* {} */\nstatic const {} {}[{}] = {{", tensor.type_and_shape(), type, identifier, count);
  for (size_t index = 0; index < count; ++index) {
    arrays_ += index % kNumbersPerLine == 0 ? "\n  " : " ";
    append_element(arrays_, array, index);
    arrays_ += ',';
  }
  arrays_ += "\n};\n";

  const tflite::Quantization& q = tensor.quantization;
  const bool whole = q.scales.size() == 1;
  rows_[static_cast<size_t>(role)].push_back(
      text("  {{{}, \"{}\", {}, {}, {}, {}, {}, {}, {}}},\n", string_literal(tensor.name), tensor.type_name(),
           run, identifier, count, array.item_size, is_float32(array) ? 1 : 0,
           float_literal(whole ? q.scales[0] : 0), whole ? static_cast<int32_t>(q.zero_points[0]) : 0));
  return identifier;
}

void CHeader::write(OutputFiles& files, const Path& path, size_t runs) const {
  const std::string macro = upper_case(name_);
  std::string code;
  for (const Role role : {Role::input, Role::output, Role::layer}) {
    const std::vector<std::string>& rows = rows_[static_cast<size_t>(role)];
    const std::string count = text("{}_{}S", macro, upper_case(std::string(name_of(role))));
    // A loop may give each run a different number of layers.
    const bool by_run = role != Role::layer;
    code += text("\n#define {} {} /* {} */\n", count, by_run ? rows.size() / runs : rows.size(),
                 by_run ? "In each run." : "In all runs.");
    if (rows.empty()) continue;
    code += text("static const {0}_tensor {0}_{1}s[{2}{3}] = {{\n{4}}};\n", name_, name_of(role),
                 by_run ? macro + "_RUNS * " : "", count, join(rows, ""));
  }
  const auto bytes = [](std::string_view part) { return std::as_bytes(std::span(part)); };
  files.add(path, {bytes(text(kPreamble, name_, macro, kHeaderVersion, runs)), bytes(arrays_), bytes(code),
                   bytes("\n#endif\n")});
}

}  // namespace tosakit
