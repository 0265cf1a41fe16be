#include "core/verdict.h"

#include <new>

namespace tosakit {

std::string Verdict::message() const {
  std::string result;
  if (!block.empty()) result += text("block '{}'{}", block, op.empty() ? ": " : ", ");
  if (!op.empty()) result += location.empty() ? op + ": " : text("{} at {}: ", op, location);
  if (rule) {
    const RuleInfo& broken = info(*rule);
    result +=
        text("{} {}: {}{}", name_of(broken.kind), broken.name, broken.meaning, detail.empty() ? "" : ": ");
  }
  return result + detail;
}

void Verdict::throw_unless_ok() const {
  if (!ok()) throw VerdictError(*this);
}

void throw_failure(std::string detail) {
  throw VerdictError({.status = Status::failure, .detail = std::move(detail)});
}

void throw_violation(Rule rule, std::string detail) {
  const Status status = info(rule).kind == RuleKind::error_if ? Status::error : Status::unpredictable;
  throw VerdictError({.status = status, .rule = rule, .detail = std::move(detail)});
}

Verdict verdict_of(FunctionRef<void()> work) {
  try {
    work();
    return {};
  } catch (VerdictError& error) {
    return std::move(error.verdict);
  } catch (const std::bad_alloc&) {
    return {.status = Status::failure, .detail = "out of memory"};
  } catch (const std::exception& error) {
    return {.status = Status::failure, .detail = error.what()};
  }
}

}  // namespace tosakit
