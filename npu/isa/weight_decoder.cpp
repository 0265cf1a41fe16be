// The stream is a series of slices. A slice holds Golomb-Rice codes of palette indices and, optionally, of
// the runs of zeros between them. The two kinds take turns in rounds, and each round's remainders come one
// round after its quotients.
#include "npu/isa/weight_decoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/verdict.h"
#include "npu/isa/weight_format.h"

namespace tosakit::npu {
namespace {

using namespace weight_format;

// From the low end of each byte. Zeros follow the last byte, and the caller asks whether it took any.
class BitReader {
 public:
  explicit BitReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  // At least 57 bits.
  [[nodiscard]] uint64_t peek() const {
    const size_t first = position_ / 8;
    uint64_t window = 0;
    if (first + sizeof(window) <= bytes_.size()) {
      std::memcpy(&window, bytes_.data() + first, sizeof(window));
    } else if (first < bytes_.size()) {
      std::memcpy(&window, bytes_.data() + first, bytes_.size() - first);
    }
    return window >> position_ % 8;
  }
  void skip(size_t bits) { position_ += bits; }
  uint32_t take(uint32_t bits) {
    const auto value = static_cast<uint32_t>(peek() & ((uint64_t{1} << bits) - 1));
    skip(bits);
    return value;
  }
  void skip_to_byte() { skip(-position_ % 8); }

  // Too few bits are left for a slice's first field.
  [[nodiscard]] bool at_end() const { return position_ + 3 > bytes_.size() * 8; }
  [[nodiscard]] bool overran() const { return position_ > bytes_.size() * 8; }

 private:
  std::span<const std::byte> bytes_;
  size_t position_ = 0;
};

// The indices, or the runs, of one slice.
class Codes {
 public:
  void start(size_t count, uint32_t divisor) {
    values_.resize(std::max(values_.size(), count + kRoundSize));
    count_ = count;
    divisor_ = divisor;
    quotients_ = due_ = finished_ = unfinished_ = 0;
  }

  [[nodiscard]] size_t quotients() const { return quotients_; }
  [[nodiscard]] bool lacks_quotients() const { return quotients_ < count_; }
  [[nodiscard]] bool is_complete() const { return finished_ == count_; }
  [[nodiscard]] std::span<const uint32_t> values() const { return std::span(values_).first(count_); }

  // Each position adds its bit of `ones` to a quotient and, where that is set, the next bit of `extra`. The
  // quotient ends there, unless what was added makes it go on.
  void add_quotients(int positions, uint32_t ones, uint32_t extra, bool twos_go_on, bool ones_go_on) {
    uint32_t* next = values_.data() + quotients_;
    uint32_t quotient = unfinished_;
    for (int i = 0; i < positions; ++i, ones >>= 1) {
      const uint32_t one = ones & 1;
      const uint32_t two = extra & one;
      extra >>= one;
      quotient += one + two;
      const uint32_t more = (two & twos_go_on) | (one & ones_go_on);
      *next = quotient;
      next += 1 - more;
      quotient &= 0 - more;
    }
    unfinished_ = quotient;
    quotients_ = next - values_.data();
  }

  // Completes the quotients of the round before this one.
  void take_remainders(BitReader& bits) {
    const uint32_t divisor = divisor_;
    const size_t at_once = divisor <= 4 ? kRoundSize : kRoundSize / 2;
    for (size_t first = finished_; first < due_; first += at_once) {
      const size_t end = std::min(first + at_once, due_);
      uint64_t window = bits.peek();
      for (size_t i = first; i < end; ++i, window >>= divisor)
        values_[i] = values_[i] << divisor | (window & ((1U << divisor) - 1));
      bits.skip((end - first) * divisor);
    }
    finished_ = due_;
    due_ = std::min(quotients_, count_);
  }

 private:
  std::vector<uint32_t> values_;
  size_t count_ = 0;
  size_t quotients_ = 0;
  size_t due_ = 0;
  size_t finished_ = 0;
  uint32_t divisor_ = 0;
  uint32_t unfinished_ = 0;
};

class Decoder {
 public:
  Decoder(std::span<const std::byte> bytes, size_t count) : bits_(bytes), count_(count) {
    // A bit can stand for 8 zeros at most, so a false count reserves little.
    weights_.reserve(std::min(count, bytes.size() * 64));
  }

  std::vector<int16_t> decode() && {
    while (!bits_.at_end()) {
      const uint32_t run_divisor = bits_.take(3);
      if (run_divisor == kFiller) {
        bits_.skip_to_byte();
        has_palette_ = false;
      } else {
        decode_slice(run_divisor);
      }
    }
    if (weights_.size() != count_)
      fail("the weight stream holds {} weights, but the operation needs {}", weights_.size(), count_);
    return std::move(weights_);
  }

 private:
  static void expect(bool holds, std::string_view problem) {
    if (!holds) fail("the weight stream is corrupt: {}", problem);
  }

  void decode_slice(uint32_t run_divisor) {
    const bool has_runs = run_divisor != kNoRuns;
    const size_t count = bits_.take(15) + 1;
    const uint32_t index_divisor = bits_.take(3);
    const bool truncated = bits_.take(1) != 0;
    const bool new_palette = bits_.take(1) != 0;
    expect(!has_runs || run_divisor <= kLargestRunDivisor, "a slice has a reserved ZDIV");
    expect(index_divisor <= kLargestIndexDivisor || index_divisor == kFixedWidth,
           "a slice has a reserved WDIV");
    if (new_palette) read_palette();
    expect(has_palette_, "its first slice has no palette");

    const bool fixed = index_divisor == kFixedWidth;
    indices_.start(count, fixed ? fixed_width_ : index_divisor);
    runs_.start(has_runs ? count + (new_palette ? 1 : 0) : 0, run_divisor);
    const int index_positions = fixed && fixed_width_ > kLargestIndexDivisor ? 8 : kRoundSize;
    const int run_positions = run_divisor == kLargestRunDivisor ? 8 : kRoundSize;
    while (!indices_.is_complete() || !runs_.is_complete()) {
      const auto lead = has_runs ? static_cast<int64_t>(indices_.quotients() - runs_.quotients()) : 0;
      const bool with_indices = indices_.lacks_quotients() && lead < 8;
      const bool with_runs = runs_.lacks_quotients() && lead >= 0;
      const uint32_t flags = with_indices && !fixed ? bits_.take(kRoundSize) : 0;
      if (with_runs) runs_.add_quotients(run_positions, bits_.take(run_positions), 0, false, true);
      if (with_indices)
        indices_.add_quotients(index_positions, flags, bits_.take(std::popcount(flags)), !truncated, false);
      indices_.take_remainders(bits_);
      runs_.take_remainders(bits_);
      expect(!bits_.overran(), "it ends inside a slice");
    }
    append_slice();
  }

  void read_palette() {
    const uint32_t offset = bits_.take(5);
    const uint32_t coded_size = bits_.take(5);
    const uint32_t size = coded_size == 0 ? 0 : coded_size + 1;
    const uint32_t entry_width = bits_.take(3) + 2;
    for (uint32_t index = 0; index < kCodes; ++index) {
      const uint32_t entry = index < size ? bits_.take(entry_width) : index - size + offset;
      const auto magnitude = static_cast<int16_t>(entry >> 1);
      weight_of_[index] = static_cast<int16_t>((entry & 1) != 0 ? -magnitude : magnitude);
    }
    end_index_ = std::min<size_t>(kCodes, kCodes + size - offset);
    fixed_width_ = size == 0 ? entry_width : std::bit_width(size - 1);
    has_palette_ = true;
  }

  void append_slice() {
    const std::span<const uint32_t> indices = indices_.values();
    std::span<const uint32_t> runs = runs_.values();
    expect(std::ranges::max(indices) < end_index_, "a weight is beyond -255..255");
    size_t end = weights_.size() + indices.size();
    for (const uint32_t run : runs) end += run;
    if (end > count_)
      fail("the weight stream holds more than the {} weights that the operation needs", count_);

    size_t at = weights_.size();
    weights_.resize(end);
    if (runs.size() > indices.size()) at += runs.front();
    runs = runs.last(std::min(runs.size(), indices.size()));
    for (size_t i = 0; i < indices.size(); ++i) {
      weights_[at] = weight_of_[indices[i]];
      at += 1 + (runs.empty() ? 0 : runs[i]);
    }
  }

  BitReader bits_;
  size_t count_;
  std::vector<int16_t> weights_;
  Codes indices_;
  Codes runs_;
  bool has_palette_ = false;
  std::array<int16_t, kCodes> weight_of_{};
  size_t end_index_ = 0;
  uint32_t fixed_width_ = 0;
};

}  // namespace

std::vector<int16_t> decode_weights(std::span<const std::byte> bytes, size_t count) {
  return Decoder(bytes, count).decode();
}

}  // namespace tosakit::npu
