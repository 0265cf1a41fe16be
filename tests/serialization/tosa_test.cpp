#include "core/block_scale.h"
#include "graph/declaration.h"
#include "serialization/tosa_binary.h"
#include "serialization/tosa_json.h"
#include "serialization/tosa_serialization_handler.h"
#include "support/one_operator.h"

namespace tosakit::test {
namespace {

using Handler = TosaSerializationHandler;

// Every operator with every attribute set, and a constant of every type. It is not meant to run.
Graph everything() {
  std::mt19937 random(1);
  BlockBuilder main;
  for (const DType type : kSerializedTypes) {
    if (type != DType::shape) main.constant(random_tensor(random, type, {3, 5}));
  }
  for (const DType type : kBlockScaledTypes)
    main.constant(scaled_in_blocks(random_tensor(random, DType::fp32, {3, 64}), type));
  main.variable(row(DType::fp32, {1, 2}), "state \"with\"\n quotes \xc3\xa9 \xff");
  main.output(main.input(DType::int8, {}));
  main.shape({});
  main.shape({-1, 1LL << 40});
  BlockBuilder other("other");
  other.set_location("loc(\"model.py\":1:2)");
  for (const OpDecl& decl : all_operators(Edition::v1_1)) {
    Operator op{decl.op, {"a", "b"}, {"c"}};
    for (const AttributeDecl& attribute : decl.attributes) {
      std::visit(
          [&]<class T>(T Attributes::*member) {
            if constexpr (std::is_class_v<T>) {
              op.attributes.*member = {'x', static_cast<typename T::value_type>('a' + random() % 26), 'z'};
            } else {
              op.attributes.*member = static_cast<T>(2);
            }
          },
          attribute.member);
    }
    other.add(op);
  }
  return {kDraftVersion, {main.finish(), other.finish()}};
}

std::string replaced(std::string whole, std::string_view from, std::string_view to) {
  const size_t at = whole.find(from);
  REQUIRE(at != std::string::npos);
  return whole.replace(at, from.size(), to);
}

TEST_CASE("a graph survives writing and reading, as binary and as JSON") {
  const Graph graph = everything();
  CHECK((Handler::from_binary(Handler::to_binary(graph).value()).value() == graph));
  CHECK((Handler::from_json(Handler::to_json(graph).value()).value() == graph));
}

TEST_CASE("constants that would not fit in the FlatBuffer follow it") {
  const Graph graph = everything();
  const Buffer file = write_tosa(graph, 0);
  CHECK((read_tosa(file) == graph));
  CHECK(contains(Handler::from_binary(file.slice(0, file.size() - 1)).verdict().message(),
                 "a tensor's data is missing"));
}

TEST_CASE("every truncation of a file is refused, and no damage gets past the verdict") {
  const OneOperator op = rescale(row(DType::int32, {1, 2, 3}), DType::int8, 1 << 30, 30);
  const Buffer sound = Handler::to_binary(op.graph()).value();
  constexpr size_t kPadding = 8;  // The last bytes may hold nothing.
  for (size_t size = 0; size + kPadding < sound.size(); ++size) {
    CHECK(Handler::from_binary(Buffer::copy_of(sound.bytes().first(size))).verdict().status ==
          Status::failure);
  }
  std::mt19937 random(2);
  std::array<int, 4> statuses{};
  for (int trial = 0; trial < 20'000; ++trial) {
    const Buffer damaged = Buffer::copy_of(sound.bytes());
    for (int i = 0; i <= trial % 3; ++i)
      damaged.data<uint8_t>()[random() % damaged.size()] = static_cast<uint8_t>(random() >> (trial % 2 * 29));
    ++statuses[static_cast<size_t>(verdict_of([&] {
                                     ModelRunner::load(Handler::from_binary(damaged).value())
                                         .value()
                                         .run(op.graph_inputs())
                                         .verdict()
                                         .throw_unless_ok();
                                   }).status)];
  }
  for (const int count : statuses) CHECK(count > 0);
}

TEST_CASE("a later version's file is read unless it uses something new") {
  const OneOperator cast{Op::cast, {row(DType::int8, {-1})}, {{DType::int32, {1}}}};
  Graph graph = cast.graph();
  graph.version = {1, 1, 0, true};
  const std::string json = binary_to_json(write_tosa(graph));
  const auto message_with = [&](std::string_view from, std::string_view to) {
    return Handler::from_json(replaced(json, from, to)).verdict().message();
  };
  CHECK(message_with("\"attribute\": {", "\"attribute\": {\"input_unsigned\": false") == "");
  CHECK(contains(message_with("\"attribute\": {", "\"attribute\": {\"saturate\": true"),
                 "the file is TOSA 1.1.0 draft; this release reads"));
  CHECK(contains(message_with("\"regions\"", "\"compatibility\": {\"features\": 64}, \"regions\""),
                 "requires the features 0x40"));
  CHECK(contains(message_with("\"_major\": 1", "\"_major\": 2"), "the file is TOSA 2.1.0"));
  CHECK(contains(message_with("\"CAST\"", "200"), "operator number 200"));
}

}  // namespace
}  // namespace tosakit::test
