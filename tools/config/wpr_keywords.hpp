// WPR's system keywords and stacks, by xperf's names.
#pragma once

#include <cstdint>
#include <string_view>

namespace tacho {

// Each function returns an xperf flag, or nothing for a name that WPR does not have. Tacho may not support the flag.
std::string_view flag_of_keyword(std::string_view keyword);
std::string_view flag_of_stack(std::string_view stack);

// `group` is one bit of a <CustomKeyword>, with the number of its mask in the top three bits.
std::string_view flag_of_group(std::uint32_t group);

// Whether the keyword does nothing but enable a <HardwareCounter>'s samples.
constexpr std::string_view kCounterSamplesFlag = "PMC_PROFILE";

}  // namespace tacho
