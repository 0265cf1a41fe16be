// Each slice gets the palette, divisors and use of zero runs that cost it the fewest bits.
#include "npu/compiler/weight_encoder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "core/shape.h"
#include "npu/isa/weight_format.h"

namespace tosakit::npu {
namespace {

using namespace weight_format;

constexpr size_t kLongestSlice = 32767;
constexpr uint32_t kLargestPalette = 32;
constexpr uint32_t kLargestQuotient = 31;

using Histogram = std::array<int64_t, kCodes>;

// The magnitude above the sign.
uint32_t code_of(int weight) { return weight < 0 ? 1 - 2 * weight : 2 * weight; }

class BitWriter {
 public:
  void put(uint32_t value, uint32_t bits) {
    pending_ |= uint64_t{value} << count_;
    count_ += bits;
    if (count_ < 32) return;
    words_.push_back(static_cast<uint32_t>(pending_));
    pending_ >>= 32;
    count_ -= 32;
  }

  // Ones end the stream, and fill it.
  std::vector<std::byte> finish() && {
    put(7, 3);
    while (count_ != 0 || words_.size() % 4 != 0) put(1, 1);
    const auto bytes = std::as_bytes(std::span(words_));
    return {bytes.begin(), bytes.end()};
  }

 private:
  std::vector<uint32_t> words_;
  uint64_t pending_ = 0;
  uint32_t count_ = 0;
};

struct Coding {
  int64_t bits = INT64_MAX;
  std::vector<uint32_t> palette;
  uint32_t offset = 0;
  uint32_t entry_width = 2;
  uint32_t divisor = 0;  // The width of a remainder.
  bool fixed = false;
  bool truncated = false;

  [[nodiscard]] uint32_t direct_index(uint32_t code) const { return code - offset + palette.size(); }
};

// `used` has the codes that occur, commonest first. The first `size` of them form the palette.
Coding best_with_palette(const Histogram& counts, const std::vector<uint32_t>& used, size_t size) {
  Coding coding{.palette = {used.begin(), used.begin() + static_cast<ptrdiff_t>(size)}};
  if (size == 1) coding.palette.push_back(0);
  const auto direct = std::span(used).subspan(size);
  if (!direct.empty()) coding.offset = std::min(std::ranges::min(direct), 31U);
  const uint32_t largest = direct.empty() ? size - 1 : coding.direct_index(std::ranges::max(direct));
  if (largest >= kCodes) return coding;
  coding.entry_width =
      std::max<uint32_t>(2, std::bit_width(size == 0 ? largest : std::ranges::max(coding.palette)));

  const int64_t total = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  const auto consider = [&](int64_t bits, uint32_t divisor, bool fixed, bool truncated) {
    bits += total * divisor + std::ssize(coding.palette) * coding.entry_width;
    if (bits >= coding.bits) return;
    coding.bits = bits;
    coding.divisor = divisor;
    coding.fixed = fixed;
    coding.truncated = truncated;
  };
  if (size == 0) consider(0, coding.entry_width, true, false);
  if (direct.empty()) consider(0, std::bit_width(coding.palette.size() - 1), true, false);
  for (uint32_t divisor = 0; divisor <= kLargestIndexDivisor; ++divisor) {
    if (largest >> divisor > kLargestQuotient) continue;
    const bool truncated = largest >> divisor <= 2;
    int64_t bits = total;
    for (uint32_t rank = 0; rank < used.size(); ++rank) {
      const uint32_t quotient = (rank < size ? rank : coding.direct_index(used[rank])) >> divisor;
      bits += counts[used[rank]] * (truncated ? std::min(quotient, 1U) : quotient);
    }
    consider(bits, divisor, false, truncated);
  }
  return coding;
}

Coding best_coding(const Histogram& counts) {
  std::vector<uint32_t> used;
  for (uint32_t code = 0; code < kCodes; ++code) {
    if (counts[code] > 0) used.push_back(code);
  }
  std::ranges::stable_sort(used, std::greater(), [&](uint32_t code) { return counts[code]; });
  Coding best;
  for (const size_t size : {0U, 2U, 8U, kLargestPalette}) {
    Coding tried = best_with_palette(counts, used, std::min(size, used.size()));
    if (tried.bits < best.bits) best = std::move(tried);
  }
  return best;
}

// The indices, or the runs, of one slice, as they are dealt out over its rounds.
class Dealer {
 public:
  // A position holds up to `step` of a quotient, and ends it if it holds less than `carry`.
  Dealer(std::span<const uint32_t> values, uint32_t divisor, int positions, uint32_t step, uint32_t carry)
      : values_(values), divisor_(divisor), positions_(positions), step_(step), carry_(carry) {}

  [[nodiscard]] int64_t quotients() const { return static_cast<int64_t>(quotients_); }
  [[nodiscard]] bool lacks_quotients() const { return quotients_ < values_.size(); }
  [[nodiscard]] bool is_complete() const { return finished_ == values_.size(); }

  struct Round {
    uint32_t flags = 0;
    uint32_t extra = 0;
    uint32_t extra_bits = 0;
  };

  Round deal() {
    Round round;
    for (int position = 0; position < positions_; ++position) {
      const uint32_t quotient = lacks_quotients() ? values_[quotients_] >> divisor_ : 0;
      const uint32_t part = std::min(quotient - dealt_, step_);
      const uint32_t flag = part != 0 ? 1 : 0;
      round.flags |= flag << position;
      round.extra |= part >> 1 << round.extra_bits;
      round.extra_bits += flag;
      const uint32_t more = part >= carry_ ? 1 : 0;
      dealt_ = (dealt_ + part) * more;
      quotients_ += 1 - more;
    }
    return round;
  }

  // Those of the round before this one.
  void put_remainders(BitWriter& bits) {
    for (; finished_ < due_; ++finished_) bits.put(values_[finished_] & ((1U << divisor_) - 1), divisor_);
    due_ = std::min(quotients_, values_.size());
  }

 private:
  std::span<const uint32_t> values_;
  uint32_t divisor_;
  int positions_;
  uint32_t step_;
  uint32_t carry_;
  uint32_t dealt_ = 0;
  size_t quotients_ = 0;
  size_t due_ = 0;
  size_t finished_ = 0;
};

struct Slice {
  std::vector<uint32_t> codes;
  std::vector<uint32_t> runs;  // Of zeros: one before each code, and one after the last.
  uint32_t run_divisor = kNoRuns;
  Coding coding;

  void choose_coding() {
    Histogram counts{};
    for (const uint32_t code : codes) ++counts[code];
    coding = best_coding(counts);
    int64_t least = runs.empty() ? 0 : INT64_MAX;
    for (uint32_t divisor = 0; divisor <= kLargestRunDivisor && !runs.empty(); ++divisor) {
      int64_t bits = std::ssize(runs) * (divisor + 1);
      for (const uint32_t run : runs) bits += run >> divisor;
      if (bits < least) run_divisor = divisor;
      least = std::min(least, bits);
    }
    coding.bits += least;
  }
};

Slice plain_slice(std::span<const int16_t> weights) {
  Slice slice{.codes = std::vector<uint32_t>(weights.size())};
  std::ranges::transform(weights, slice.codes.begin(), code_of);
  slice.choose_coding();
  return slice;
}

Slice slice_with_runs(std::span<const int16_t> weights) {
  Slice slice{.runs = {0}};
  for (const int16_t& weight : weights) {
    // A slice cannot be empty.
    if (weight == 0 && (&weight != &weights.back() || !slice.codes.empty())) {
      ++slice.runs.back();
    } else {
      slice.codes.push_back(code_of(weight));
      slice.runs.push_back(0);
    }
  }
  slice.choose_coding();
  return slice;
}

void put_header(BitWriter& bits, const Slice& slice) {
  const Coding& coding = slice.coding;
  bits.put(slice.run_divisor, 3);
  bits.put(slice.codes.size() - 1, 15);
  bits.put(coding.fixed ? kFixedWidth : coding.divisor, 3);
  bits.put(coding.truncated ? 1 : 0, 1);
  bits.put(1, 1);  // A palette follows.
  bits.put(coding.offset, 5);
  bits.put(coding.palette.empty() ? 0 : coding.palette.size() - 1, 5);
  bits.put(coding.entry_width - 2, 3);
  for (const uint32_t entry : coding.palette) bits.put(entry, coding.entry_width);
}

void put_slice(BitWriter& bits, Slice slice) {
  put_header(bits, slice);
  const Coding& coding = slice.coding;
  std::array<uint32_t, kCodes> index_of{};
  for (uint32_t code = 0; code < kCodes; ++code) index_of[code] = coding.direct_index(code);
  for (size_t index = coding.palette.size(); index-- > 0;) index_of[coding.palette[index]] = index;
  for (uint32_t& code : slice.codes) code = index_of[code];

  const int run_positions = slice.run_divisor == kLargestRunDivisor ? 8 : kRoundSize;
  Dealer indices(slice.codes, coding.divisor, coding.divisor > kLargestIndexDivisor ? 8 : kRoundSize, 2,
                 coding.truncated ? 3 : 2);
  Dealer runs(slice.runs, slice.run_divisor, run_positions, 1, 1);
  while (!indices.is_complete() || !runs.is_complete()) {
    const int64_t lead = slice.runs.empty() ? 0 : indices.quotients() - runs.quotients();
    const bool with_indices = indices.lacks_quotients() && lead < 8;
    const Dealer::Round round = with_indices ? indices.deal() : Dealer::Round();
    if (with_indices && !coding.fixed) bits.put(round.flags, kRoundSize);
    if (runs.lacks_quotients() && lead >= 0) bits.put(runs.deal().flags, run_positions);
    bits.put(round.extra, round.extra_bits);
    indices.put_remainders(bits);
    runs.put_remainders(bits);
  }
}

}  // namespace

int64_t estimate_encoded_bytes(std::span<const int16_t> weights, int64_t padding) {
  Histogram counts{};
  for (const int16_t weight : weights) ++counts[code_of(weight)];
  const int64_t others = std::ssize(weights) - counts[0];
  const int64_t zeros = counts[0] += padding;
  int64_t bits = best_coding(counts).bits;
  counts[0] = 0;
  const int64_t of_others = others > 0 ? best_coding(counts).bits : 0;
  for (uint32_t divisor = 0; divisor <= kLargestRunDivisor; ++divisor)
    bits = std::min(bits, of_others + others * (divisor + 1) + (zeros >> divisor));
  return divide_up<int64_t>(bits, 8);
}

std::vector<std::byte> encode_weights(std::span<const int16_t> weights) {
  BitWriter bits;
  for (size_t slices = divide_up(weights.size(), kLongestSlice); slices > 0; --slices) {
    const auto part = weights.first(divide_up(weights.size(), slices));
    weights = weights.subspan(part.size());
    Slice slice = plain_slice(part);
    // Runs cost every other weight a bit, which a few zeros cannot repay.
    if (std::ranges::count(part, 0) * 8 > std::ssize(part)) {
      if (Slice other = slice_with_runs(part); other.coding.bits < slice.coding.bits)
        slice = std::move(other);
    }
    put_slice(bits, std::move(slice));
  }
  return std::move(bits).finish();
}

}  // namespace tosakit::npu
