#include "serialization/tosa_json.h"

#include <flatbuffers/idl.h>

#include <algorithm>

#include "core/verdict.h"
#include "graph/declaration.h"
#include "serialization/legacy/schema.h"
#include "serialization/tosa_binary.h"

namespace tosakit {
namespace {

// The names that the JSON form gives to the fields of tosa_binary.h, with those that later writers add.
// The operators and their attributes are added from their declarations.
constexpr std::string_view kEnumerations = R"(
enum NanMode : uint { UNKNOWN, PROPAGATE, IGNORE }
enum ResizeMode : uint { UNKNOWN, NEAREST, BILINEAR }
enum RoundingMode : uint { UNKNOWN, SINGLE_ROUND, INEXACT_ROUND, DOUBLE_ROUND }
enum BlockSize : uint { UNKNOWN, BLOCK_SIZE_1, BLOCK_SIZE_32 = 32 }
enum BlockShape : uint { UNKNOWN, BLOCK_SHAPE_32 = 32 }
)";

constexpr std::string_view kContainers = R"(
table Root { version: Version; regions: [Region]; software_version: Release; compatibility: Compatibility; }
table Release { _major: int = -1; _minor: int = -1; _micro: int = -1; _modifier: string; }
table Compatibility { min_reader_version: Release; features: ulong; }
table Region { name: string; blocks: [Block]; }
table Block {
  name: string; operators: [Operator]; tensors: [Tensor]; inputs: [string]; outputs: [string]; shapes: [Shape];
}
table Operator { op: Op; attribute: Attribute; inputs: [string]; outputs: [string]; location: Location; }
table Location { text: string; }
table Tensor {
  name: string; shape: [int]; type: Type; data: [ubyte] (force_align: 8);
  variable: bool; is_unranked: bool; variable_name: string; offset: ulong; size: ulong;
  scale_type: Type; scale_data: [ubyte] (force_align: 8); block_shape: BlockShape;
  scale_offset: ulong; scale_size: ulong;
}
table Shape { name: string; rank: uint; data: [ubyte] (force_align: 8); }
)";

// What is read of a file first, to learn which schema it follows.
constexpr std::string_view kRoot = R"(
table Version { _major: int = -1; _minor: int = -1; _patch: int = -1; _draft: bool = true; }
root_type Root;
file_identifier "TOSA";
)";

// In the order of AttributeMember's alternatives.
constexpr std::string_view kAttributeTypes[] = {"int",          "bool",      "Type",  "NanMode", "ResizeMode",
                                                "RoundingMode", "BlockSize", "[int]", "[ubyte]", "string"};
static_assert(std::size(kAttributeTypes) == std::variant_size_v<AttributeMember>);

// AVG_POOL2D has an AvgPool2dAttribute.
std::string attribute_table(const OpDecl& decl) {
  const std::string lower = lower_case(decl.name);
  std::string name;
  for (size_t i = 0; i < lower.size(); ++i) {
    if (lower[i] != '_') name += i == 0 || lower[i - 1] == '_' ? decl.name[i] : lower[i];
  }
  for (const std::string_view irregular : {"ArgMax", "ArgMin", "FFT2d", "RFFT2d", "MatMul", "IntDiv"}) {
    if (lower.starts_with(lower_case(irregular))) name.replace(0, irregular.size(), irregular);
  }
  return name + "Attribute";
}

// What differs between the versions' schemas.
struct Vocabulary {
  std::string types;
  std::string operators;
  std::vector<std::pair<std::string, std::string>> attribute_tables;  // Names and fields.
};

Vocabulary current_vocabulary() {
  Vocabulary words{
      "UNKNOWN, BOOL, INT4, INT8, INT16, INT32, INT48, FP32, FP16, BF16, SHAPE, FP8E4M3, FP8E5M2, "
      "FP6E2M3, FP6E3M2, FP4E2M1, FP8UE8M0, INT64, MXINT8",
      "UNKNOWN"};
  for (const OpDecl& decl : all_operators(Edition::v1_1)) {
    const std::string fields = join(decl.attributes, "", [](const AttributeDecl& attribute) {
      return text("{}: {}; ", attribute.name, kAttributeTypes[attribute.member.index()]);
    });
    words.operators += text(", {}", decl.name);
    words.attribute_tables.emplace_back(attribute_table(decl), fields);
  }
  return words;
}

Vocabulary legacy_vocabulary() {
  Vocabulary words{join(legacy::type_names()), join(legacy::operator_names())};
  for (const legacy::AttributeTable& table : legacy::attribute_tables()) {
    words.attribute_tables.emplace_back(text("{}Attribute", table.name), table.fields);
  }
  return words;
}

std::string schema(const Vocabulary& words) {
  std::string result = text("{}enum Type : uint {{ {} }}\nenum Op : uint {{ {} }}\n", kEnumerations,
                            words.types, words.operators);
  for (const auto& [name, fields] : words.attribute_tables)
    result += text("table {} {{ {}}}\n", name, fields);
  result += text("union Attribute {{ {} }}\n",
                 join(words.attribute_tables, ", ", [](const auto& table) { return table.first; }));
  return result.append(kContainers).append(kRoot);
}

void load_schema(flatbuffers::Parser& parser, const std::string& schema) {
  parser.opts.allow_non_utf8 = true;  // Names are any bytes.
  if (!parser.Parse(schema.c_str())) fail("the built-in TOSA schema does not parse: {}", parser.error_);
}

Buffer parse(const std::string& json, const std::string& schema, std::string_view kind,
             bool skip_unknown_fields) {
  flatbuffers::Parser parser;
  parser.opts.skip_unexpected_fields_in_json = skip_unknown_fields;
  load_schema(parser, schema);
  if (!parser.ParseJson(json.c_str())) fail("not a {} graph in JSON: line {}", kind, parser.error_);
  return Buffer::copy_of(
      std::as_bytes(std::span(parser.builder_.GetBufferPointer(), parser.builder_.GetSize())));
}

// Newer versions of FlatBuffers return an error message, or null, where older ones return success.
bool succeeded(auto outcome) { return std::is_pointer_v<decltype(outcome)> ? !outcome : !!outcome; }

}  // namespace

Buffer json_to_binary(std::string_view json) {
  if (json.find('\0') != std::string_view::npos)
    fail("not a TOSA graph in JSON: it is binary, or not in UTF-8");
  const std::string terminated(json);
  Buffer stamp = parse(terminated, text("table Root {{ version: Version; }} {}", kRoot), "TOSA", true);
  const FlatTable root = FlatTable::root(stamp, tosa_field::kIdentifier, "TOSA graph");
  if (!root.has(tosa_field::Root::version)) fail("not a TOSA graph in JSON: it has no \"version\"");
  const SpecVersion version = read_version(root);
  if (legacy::is_legacy(version))
    return parse(terminated, schema(legacy_vocabulary()), "TOSA 0.60 to 0.80", false);
  // The stamp alone gets an unknown version the same refusal as in a binary file.
  if (version.major != 1) return stamp;
  const auto read = [&] { return parse(terminated, schema(current_vocabulary()), "TOSA", false); };
  return version.edition() == Edition::v1_0 ? read() : about(both_versions(version), read);
}

std::string binary_to_json(const Buffer& binary) {
  flatbuffers::Parser parser;
  load_schema(parser, schema(current_vocabulary()));
  parser.opts.strict_json = true;
  std::string json;
  if (!succeeded(flatbuffers::GenerateText(parser, binary.data(), &json))) fail("the graph has no JSON form");
  return json;
}

}  // namespace tosakit
