#include "cases/run_log.h"

#include <algorithm>
#include <cstdio>

#include "core/thread_pool.h"
#include "graph/declaration.h"

namespace tosakit {
namespace {

// The text goes into a printf pattern, so it must be nothing more than flags, width and precision.
void check_fp_format(std::string_view format) {
  std::string_view rest = format.substr(std::min(format.find_first_not_of("-+ #0"), format.size()));
  const auto skip_number = [&] {
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    rest.remove_prefix(std::min<size_t>(digits, 2));
  };
  skip_number();
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    skip_number();
  }
  if (!rest.empty())
    fail("fp_format must be a width and precision below 100, such as 0.5, and not '{}'", format);
}

std::string element_text(const Tensor& tensor, int64_t offset, const std::string& float_pattern) {
  if (!is_float(tensor.type())) return tensor.text_at(offset);
  char digits[512];
  std::snprintf(digits, sizeof(digits), float_pattern.c_str(), tensor.real_at(offset));
  return digits;
}

// Nested brackets, with one line for each run of the innermost axis.
void dump(const std::string& name, const Tensor& tensor, const std::string& fp_format,
          const std::function<void(std::string_view)>& write) {
  write(text("Name: {} DType={} Rank={} Shape={}\n", name, name_of(tensor.type()), tensor.rank(),
             to_string(tensor.shape())));
  const std::string float_pattern = "%" + fp_format + "f";
  const int64_t width = tensor.rank() == 0 ? 1 : tensor.shape().back();
  const auto boundaries = [&](int64_t offset) {  // How many axes start again at this offset.
    size_t count = 0;
    for (auto size = tensor.shape().rbegin(); size != tensor.shape().rend() && offset % *size == 0;
         offset /= *size++)
      ++count;
    return count;
  };
  for (int64_t start = 0; tensor.has_value() && start < tensor.size(); start += width) {
    std::string line(boundaries(start), '[');
    for (int64_t offset = start; offset < start + width; ++offset)
      line += " " + element_text(tensor, offset, float_pattern);
    write(text("{} {}\n", line, std::string(boundaries(start + width), ']')));
  }
}

std::string node_name(const Block& block, size_t position) {
  return text("{} {}", position, name_of(block.operators[position].op));
}

std::string attribute_text(const Attributes& attributes, const AttributeDecl& attribute) {
  return std::visit(
      [&]<class T>(T Attributes::*member) {
        const T& value = attributes.*member;
        if constexpr (std::is_same_v<T, DType>) {
          return text("{}={}", attribute.name, name_of(value));
        } else if constexpr (std::is_enum_v<T>) {
          return text("{}={}", attribute.name, static_cast<uint32_t>(value));
        } else if constexpr (std::is_same_v<T, Ints> || std::is_same_v<T, Bytes>) {
          return text("{}=[{}]", attribute.name, join(value));
        } else {
          return text("{}={}", attribute.name, value);
        }
      },
      attribute.member);
}

std::string describe_evaluation(const Operator& op, std::span<Tensor* const> outputs, LogLevel level) {
  std::string line = text("{} gives {}", name_of(op.op),
                          join(outputs, ", ", [](const Tensor* tensor) { return describe(*tensor); }));
  if (level < LogLevel::med) return line;
  for (const AttributeDecl& attribute : declaration(op.op).attributes)
    line += " " + attribute_text(op.attributes, attribute);
  return line;
}

}  // namespace

Verdict attach_log(RunOptions& options, const LogSettings& settings,
                   std::function<void(std::string_view)> write) {
  return verdict_of([&] {
    check_fp_format(settings.fp_format);
    const bool logs = settings.level != LogLevel::none;
    const bool traversal = logs && settings.traversal;
    const bool operators = logs && settings.operators;
    if (logs && settings.config) {
      write(text("[CONFIG] level {}, {} floats, {} kernels, {} threads, with {}\n", options.level.name,
                 options.precision == Precision::native ? "native" : "fp64", name_of(options.target),
                 ThreadPool(options.threads).size(), feature_names(options.features, " ")));
    }
    if (traversal) {
      options.on_ordered = [=](const Block& block, size_t taken, std::span<const size_t> ready) {
        const Operator& op = block.operators[taken];
        write(text("[GT] {}: node {}, inputs [{}], outputs [{}]\n", block.name, node_name(block, taken),
                   join(op.inputs), join(op.outputs)));
        if (settings.level < LogLevel::high) return;
        std::vector<size_t> sorted(ready.begin(), ready.end());
        std::ranges::sort(sorted);
        write(text("[GT] {}: ready list [{}]\n", block.name,
                   join(sorted, ", ", [&](size_t position) { return node_name(block, position); })));
      };
    }
    if (!traversal && !operators && !settings.dump_intermediates) return;
    options.on_evaluated = [=](const Block& block, size_t position, std::span<Tensor* const> outputs) {
      const Operator& op = block.operators[position];
      if (traversal) write(text("[GT] {}: evaluated node {}\n", block.name, node_name(block, position)));
      if (operators) write(text("[OP] {}\n", describe_evaluation(op, outputs, settings.level)));
      for (size_t i = 0; settings.dump_intermediates && i < outputs.size(); ++i)
        dump(op.outputs[i], *outputs[i], settings.fp_format, write);
    };
  });
}

}  // namespace tosakit
