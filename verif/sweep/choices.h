#pragma once

#include "verif/sweep/judge.h"

// The words in which a user chooses a system and its cases. A word that is not known throws VerdictError.
namespace tosakit::verif {

std::string built_in_system_names();
System system_named(const std::string& name);

// GRAPH counts as an operator.
void expect_operator_name(const std::string& name);
void expect_type_name(const std::string& name);

// `kind` is "positive", "negative" or "both".
void parse_test_type(const std::string& kind, bool& positive, bool& negative);

// The flags of `tosakit conform` that claim these features and this level, each after a space.
std::string claim_flags(const JudgeOptions& judge);

}  // namespace tosakit::verif
