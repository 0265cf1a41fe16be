#pragma once

#include <set>

#include "driver/stimulus.h"

namespace tosakit {

enum class GoldenFormat : uint8_t { npy, bin, hex, c };

// Throws VerdictError for any name but those of the enumerators.
GoldenFormat parse_golden_format(std::string_view name);

struct GoldenRequest : RunSetup {
  Path folder;
  bool layers = false;
  std::set<GoldenFormat> formats;  // All of them, if it is empty.
  std::string name = "golden";     // Of the C header, and the start of its identifiers.
  uint64_t word_bits = 0;          // In a line of a hex file; 0 for one element.
};

struct GoldenReport {
  size_t runs = 0;
  size_t tensors = 0;
  std::vector<std::string> notes;
};

// Runs the model, and writes its inputs and expected outputs with a manifest.json: every file or none.
Result<GoldenReport> write_golden_pack(const GoldenRequest& request);

}  // namespace tosakit
