#include "verif/sweep/judge.h"

#include <algorithm>

#include "core/block_scale.h"

namespace tosakit::verif {
namespace {

// A short timeout is meant for the system, and must not break a case whose loop is merely long.
constexpr double kLeastOracleSeconds = 10;

Row failed(std::string cause, std::string detail) {
  return {.outcome = Outcome::failed, .cause = std::move(cause), .detail = std::move(detail)};
}
Row skipped(std::string reason) { return {.outcome = Outcome::skipped, .detail = std::move(reason)}; }

Row compare_results(const Case& test, const std::vector<Expectation>& expectations,
                    const std::vector<Tensor>& results) {
  for (size_t i = 0; i < expectations.size(); ++i) {
    const Criterion& criterion = expectations[i].criterion;
    const bool joins = is_block_scaled(criterion.type) && !is_block_scaled(results.at(i).type()) &&
                       results.at(i + 1).shape() == scale_shape(results[i].shape());
    const std::optional<Mismatch> mismatch =
        compare(criterion, expectations[i].reference,
                joins ? with_scales(results[i], results[i + 1]) : results.at(i));
    if (!mismatch) continue;
    Row row = failed("wrong result", text("'{}', {}", test.outputs[i].name, mismatch->message));
    row.picture = picture_of(results[i].shape(), mismatch->wrong);
    return row;
  }
  if (std::ranges::none_of(expectations, &Expectation::is_approximate)) return {};
  return {.detail =
              "judged by an approximate bound, since the specification has none for a float graph of several "
              "operators"};
}

class Judge {
 public:
  Judge(const Case& test, const System& system, const JudgeOptions& options)
      : test_(test),
        system_(system),
        options_(options),
        oracle_{.level = options.level, .target = system.oracle} {}

  Judgement run() {
    if (std::optional<Row> unfit = consult_oracle()) return {std::move(*unfit)};
    const Clock::time_point start = Clock::now();
    const Deadline deadline = Deadline::after(options_.timeout, options_.stop);
    Response response = system_.run(test_, deadline);
    const std::chrono::duration<double> taken = Clock::now() - start;

    Row row = deadline.passed() ? failed("timeout", text("it timed out after {} s", options_.timeout))
                                : weigh(response);
    row.seconds = taken.count();
    if (row.is_bad()) row.log = std::move(response.log);
    return {std::move(row), std::move(response.results), std::move(expectations_)};
  }

 private:
  [[nodiscard]] Deadline oracle_deadline() const {
    return Deadline::after(std::max(options_.timeout, kLeastOracleSeconds), options_.stop);
  }

  // A row, if the case cannot test the system.
  std::optional<Row> consult_oracle() {
    if (std::string reason = reason_to_skip(test_, options_); !reason.empty())
      return skipped(std::move(reason));
    const Verdict verdict =
        test_.expects_error
            ? interpret(test_, oracle_, oracle_deadline()).verdict()
            : verdict_of([&] { expectations_ = expectations_of(test_, oracle_, oracle_deadline()).value(); });
    if (verdict.status == (test_.expects_error ? Status::error : Status::valid)) return std::nullopt;
    if (verdict.status != Status::unpredictable)
      return broken_case(verdict.ok() ? "it expects an error, but its graph is legal" : verdict.message());
    const RuleInfo& rule = info(*verdict.rule);
    return skipped(text("any result is allowed, since the case breaks {} {}", name_of(rule.kind), rule.name));
  }

  [[nodiscard]] Row weigh(const Response& response) const {
    switch (response.kind) {
      case Response::Kind::unsupported:
        return skipped(response.detail.empty() ? "the system does not support it" : response.detail);
      case Response::Kind::failed:
        return failed(
            response.cause,
            response.detail + (test_.expects_error ? ", where it should report an illegal graph" : ""));
      case Response::Kind::illegal:
        return test_.expects_error
                   ? Row()
                   : failed("rejected", "it called a legal graph illegal: " + response.detail);
      default: break;
    }
    if (test_.expects_error)
      return failed("accepted",
                    text("it ran an illegal graph{}{}", test_.fault.empty() ? "" : ": ", test_.fault));
    Result<Row> row = capture([&] { return weigh_results(response.results); });
    return row.ok() ? std::move(row).value() : broken_case(row.verdict().message());
  }

  // A system may flush all subnormal inputs, or none.
  [[nodiscard]] Row weigh_results(const std::vector<Tensor>& results) const {
    Row row = compare_results(test_, expectations_, results);
    const std::optional<Case> flushed = row.is_bad() ? with_subnormals_flushed(test_) : std::nullopt;
    if (!flushed) return row;
    Result<std::vector<Expectation>> expected = expectations_of(*flushed, oracle_, oracle_deadline());
    return expected.ok() && !compare_results(test_, expected.value(), results).is_bad() ? Row() : row;
  }

  const Case& test_;
  const System& system_;
  const JudgeOptions& options_;
  RunOptions oracle_;
  std::vector<Expectation> expectations_;
};

}  // namespace

std::string reason_to_skip(const Case& test, const JudgeOptions& options) {
  if (!test.unknown_needs.empty())
    return text("it needs {}, which this release does not know", join(test.unknown_needs));
  if (test.needs.met_by(options.features)) return "";
  const bool has_profile = Support{.one_of = test.needs.one_of}.met_by(options.features);
  return "it needs " +
         to_string(Support{test.needs.all_of & ~options.features, has_profile ? 0 : test.needs.one_of});
}

Judgement judge(const Case& test, const System& system, const JudgeOptions& options) {
  return Judge(test, system, options).run();
}

Row broken_case(std::string detail) {
  return {.outcome = Outcome::broken, .cause = "broken case", .detail = std::move(detail)};
}

}  // namespace tosakit::verif
