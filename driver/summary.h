#pragma once

#include <map>

#include "driver/loaded_model.h"

namespace tosakit {

// What `tosakit inspect` says of a model.
class ModelSummary {
 public:
  // The model must outlive the summary.
  explicit ModelSummary(const LoadedModel& model);

  // Not valid if the graph breaks the specification.
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

  [[nodiscard]] std::string as_text(bool list_operators) const;
  // The fields of `extra`, a JSON object, are added.
  [[nodiscard]] std::string as_json(std::string_view extra = "{}") const;
  [[nodiscard]] std::string as_dot() const;

 private:
  // An operator of the model's file. Constants are left out.
  struct Row {
    std::string block;
    size_t position;
    std::string name;
    std::vector<std::string> inputs;  // Keys that are unique in the block.
    std::vector<std::string> outputs;
    std::vector<const ModelTensor*> layers;  // One for each output, or null.
  };

  void list_tflite();
  void list_tosa();
  [[nodiscard]] std::string format() const;
  [[nodiscard]] std::map<std::string, size_t> counts() const;

  const LoadedModel& model_;
  std::vector<Row> rows_;
  std::vector<std::string> input_keys_;
  std::vector<std::string> output_keys_;
  std::vector<std::string> unsupported_;
  Verdict verdict_;
  Features features_ = feature::kAll;
  Level level_ = kLevelNone;
};

}  // namespace tosakit
