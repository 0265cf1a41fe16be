// The cases that hold one operator: all that a draft can follow.
#include <algorithm>

#include "graph/operator_checks.h"
#include "verif/generate/case_builder.h"
#include "verif/generate/emitter.h"
#include "verif/generate/respelling.h"
#include "verif/generate/variations.h"

namespace tosakit::verif {
namespace {

constexpr int kUsualRank = 3;
constexpr int kDrawsOfFixedRank = 4;

std::string name_of(const Variation& variation, size_t form) {
  return variation.count == 1 ? std::string(variation.name) : text("{}{}", variation.name, form);
}

class RowCases {
 public:
  RowCases(Emitter& emitter, const OpDecl& decl, const TypeRow& row)
      : emitter_(emitter),
        decl_(decl),
        row_(row),
        model_(model_for(decl, row)),
        label_(label_of(decl, row)) {}

  // Every rank and, where the operator has one, every axis.
  void add_ranks(uint64_t round) const {
    const std::string suffix = round == 0 ? "" : text("_round{}", round);
    const RankRange range = (decl_.inputs.size() > 0 ? decl_.inputs[0] : decl_.outputs[0]).rank;
    const bool has_axis = decl_.has_attribute("axis");
    for (int rank = range.min; rank <= std::min<int64_t>(range.max, kLevel8K.max_rank); ++rank) {
      const int count = has_axis ? rank : (range.min == range.max ? kDrawsOfFixedRank : 1);
      for (int i = 0; i < count; ++i) {
        const std::string which = has_axis ? text("_axis{}", i) : (count > 1 ? text("_draw{}", i) : "");
        add(text("rank{}{}{}", rank, which, suffix), "rank", rank, [&](Draft& draft) {
          if (has_axis) move_axis(draft, i);
          return true;
        });
      }
    }
  }

  // Only the variation with a given name, if there is one.
  void add_variations(std::span<const Variation> variations, std::string_view only = {}) const {
    for (const Variation& variation : variations) {
      for (size_t form = 0; form < variation.count && (only.empty() || only == variation.name); ++form)
        add(name_of(variation, form), variation.name, kUsualRank,
            [&](Draft& draft) { return variation.apply(draft, form); });
    }
  }

  // A few cases, for one of very many rows. `turn` chooses the data set.
  void add_sample(size_t turn) const {
    add("draw", "rank", kUsualRank, [](Draft&) { return true; });
    const Variation& sets = *std::ranges::find(edges(), "data_set", &Variation::name);
    add(name_of(sets, turn % sets.count), sets.name, kUsualRank,
        [&](Draft& draft) { return sets.apply(draft, turn % sets.count); });
  }

  // Whether the fault, in that form and with this row's types, breaks the rule.
  [[nodiscard]] bool add_fault(const Variation& fault, size_t form, Rule rule) const {
    const std::string name = text("{}_{}", label_, name_of(fault, form));
    // The same for every seed, so that coverage does not depend on luck.
    Random random(1);
    Draft draft = draw(plain_shape(), random, true);
    if (fault.by_declaration && !respell(draft, decl_, row_)) return false;
    if (!fault.apply(draft, form) || !respell(draft, decl_, row_) || draft.check().rule != rule) return false;
    draft.data = Data::ones;
    fill_inputs(draft);
    emitter_.negative(case_of(draft), name, rule);
    return true;
  }

 private:
  [[nodiscard]] Draft draw(Shape first, Random& random, bool is_plain) const {
    return {*model_.decl,
            *model_.row,
            {Draft::first_type(*model_.decl, *model_.row), std::move(first)},
            random,
            is_plain};
  }

  static void move_axis(Draft& draft, int axis) {
    while (draft.attributes.axis != axis) draft.redraw(draft.shape());
  }

  // The sizes differ, so that an operand with its axes confused is illegal.
  [[nodiscard]] Shape plain_shape() const {
    if (decl_.check == check_fft) return {3, 4, 8};
    Random random(0);
    const size_t rank = Draft::first_shape(decl_, kUsualRank, random).size();
    const Shape sizes = {2, 5, 4, 6, 3};
    return {sizes.begin(), sizes.begin() + std::min(rank, sizes.size())};
  }

  void add(std::string_view variant, std::string_view tag, int rank, FunctionRef<bool(Draft&)> change) const {
    const std::string name = label_ + '_' + std::string(variant);
    Random random = emitter_.random_for(name);
    // This operator's batches do not broadcast as its model's do.
    const bool is_plain = decl_.op == Op::matmul_t_block_scaled;
    Draft draft = draw(Draft::first_shape(decl_, rank, random), random, is_plain);
    if (is_plain && random.one_in(2)) draft.set_size(1, 0, 1);
    if (!change(draft)) return;
    // Not every edge of an operator is one that the draft's types and spellings can have.
    if (Draft trial = draft;
        draft.edition() == Edition::v1_1 && !(respell(trial, decl_, row_) && trial.check().ok()))
      return;
    fill_inputs(draft);
    respell(draft, decl_, row_);
    emitter_.positive(case_of(draft), name, tag, &row_);
  }

  Emitter& emitter_;
  const OpDecl& decl_;
  const TypeRow& row_;
  Model model_;
  std::string label_;
};

// Each form of a fault is made once for each profile, with the first row that can show it.
void add_faults(Emitter& emitter, const OpDecl& decl, const OpDecl* older) {
  std::vector<Rule> rules = rules_of(decl);
  if (older != nullptr) {
    const std::vector<Rule> known = rules_of(*older);
    std::erase_if(rules, [&](Rule rule) { return std::ranges::count(known, rule) > 0; });
  }
  std::vector<const TypeRow*> rows;
  for (const TypeRow& row : decl.type_rows) rows.push_back(&row);
  std::ranges::stable_partition(rows, [](const TypeRow* row) { return needs_of(*row).all_of == 0; });
  for (const Variation& fault : faults()) {
    for (const Rule rule : fault.rules) {
      for (size_t form = 0; form < fault.count && std::ranges::count(rules, rule) > 0; ++form) {
        Features wanting = feature::kProfiles;
        for (const TypeRow* row : rows) {
          const Features profiles = needs_of(*row).one_of;
          if ((profiles & wanting) != 0 && RowCases(emitter, decl, *row).add_fault(fault, form, rule))
            wanting &= ~profiles;
        }
      }
    }
  }
}

}  // namespace

void add_operator_cases(Emitter& emitter, const OpDecl& decl) {
  constexpr size_t kManyRows = 100;
  // The draft's declaration of one of 1.0's operators has cases only for what it adds.
  const bool extends = edition_of(decl.op) == Edition::v1_0 && &decl != &declaration(decl.op);
  const OpDecl* older = extends ? &declaration(decl.op) : nullptr;
  const size_t old_rows = extends && decl.op != Op::matmul ? older->type_rows.size() : 0;
  for (size_t index = 0; index < decl.type_rows.size(); ++index) {
    const TypeRow& row = decl.type_rows[index];
    if (!emitter.options.positive || !needs_of(row).met_by(emitter.options.features)) continue;
    const RowCases cases(emitter, decl, row);
    if (index < old_rows) {
      if (decl.op == Op::cast) cases.add_variations(edges(), "unsigned");
      continue;
    }
    if (decl.family == Family::tensor && decl.type_rows.size() > kManyRows && row.types[0] != row.types[1]) {
      cases.add_sample(index);
      continue;
    }
    for (uint64_t round = 0; round < emitter.options.rounds; ++round) cases.add_ranks(round);
    cases.add_variations(edges());
    // These cases are large, and types matter little to them: one row of each profile has them.
    if (!extends && (index == 0 || index + 1 == decl.type_rows.size())) cases.add_variations(limits());
  }
  if (emitter.options.negative) add_faults(emitter, decl, older);
}

}  // namespace tosakit::verif
