#include "collectors/selection/counter_selection.hpp"

#include <algorithm>

#include "platform/quantity.hpp"

namespace tacho {
namespace {

// The kernel's timers have this minimum period. With less, they would sample less often than the trace says.
constexpr std::uint64_t kShortestTimePeriod = 10'000;
constexpr std::uint64_t kLongestPeriod = 1ULL << 48;
constexpr std::uint64_t kRawPeriod = 100'003;

bool is_made_of(std::string_view text, std::string_view signs) {
  return !text.empty() && std::ranges::all_of(text, [&](char sign) {
    const char letter = lower(sign);
    return (letter >= 'a' && letter <= 'z') || (sign >= '0' && sign <= '9') ||
           signs.find(sign) != std::string_view::npos;
  });
}

template <class Text>
void append_lower(Text& to, std::string_view text) {
  for (const char letter : text) to.append(lower(letter));
}

// Samples are always as precise as they can be, so perf's `p` adds nothing.
bool take_modifiers(std::string_view text, CounterRequest& to) {
  for (const char letter : text) {
    to.in_user |= lower(letter) == 'u';
    to.in_kernel |= lower(letter) == 'k';
  }
  return text.find_first_not_of("uUkKpP") == std::string_view::npos;
}

// Returns the name that the terms give, which may be empty.
std::optional<std::string_view> take_terms(std::string_view terms, CounterRequest& to) {
  std::string_view name;
  while (!terms.empty()) {
    std::string_view value = take_until(terms, ",");
    const bool has_value = value.find('=') != std::string_view::npos;
    const std::string_view key = trim(take_until(value, "="));
    value = trim(value);
    if (equal_ignoring_case(key, "name")) {
      name =
          value.size() > 2 && value.front() == '\'' && value.back() == '\'' ? value.substr(1, value.size() - 2) : value;
      if (!is_made_of(name, "-_.: ")) return std::nullopt;
    } else if (!key.empty() || has_value) {
      if (!is_made_of(key, "-_") || (has_value && !is_made_of(value, ""))) return std::nullopt;
      to.terms.append(to.terms.empty() ? "" : ",");
      append_lower(to.terms, key);
      append_lower(to.terms.append(has_value ? "=" : ""), value);
    }
  }
  return to.terms.empty() ? std::nullopt : std::optional(name);
}

bool take_raw_code(std::string_view text, CounterRequest& to) {
  if (text.empty() || lower(text.front()) != 'r') return false;
  std::uint64_t code = 0;
  if (!parse_number(text.substr(matches("r0x*", text) ? 3 : 1), code, 16)) return false;
  to.pmu.assign("cpu");
  to.terms.assign("config=0x", Hex{code});
  append_lower(to.name, text);
  return true;
}

// Parses "10000", "10k" or "2M".
std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t scale = 1;
  const std::size_t power = text.empty() ? 0 : std::string_view("kmg").find(lower(text.back())) + 1;
  for (std::size_t step = 0; step < power; ++step) scale *= 1000;
  std::uint64_t count = 0;
  if (!parse_number(trim(text.substr(0, text.size() - (power > 0 ? 1 : 0))), count) || count > kLongestPeriod / scale)
    return std::nullopt;
  return count * scale;
}

}  // namespace

std::optional<CounterRequest> CounterRequest::parse(std::string_view text) {
  CounterRequest request;
  bool has_own_name = false;
  if (const auto slashes = std::ranges::count(text, '/'); slashes == 0) {
    const std::string_view name = trim(take_until(text, ":"));
    request.named = find_counter(name);
    if (request.named == nullptr && !take_raw_code(name, request)) return std::nullopt;
    if (request.named != nullptr) request.name.assign(request.named->name);
  } else {
    append_lower(request.pmu, trim(take_until(text, "/")));
    const std::optional<std::string_view> name = take_terms(take_until(text, "/"), request);
    if (slashes != 2 || !name || !is_made_of(request.pmu, "-_")) return std::nullopt;
    has_own_name = !name->empty();
    has_own_name ? request.name.assign(*name) : request.name.assign(request.pmu, '/', request.terms, '/');
    if (text.starts_with(':')) text.remove_prefix(1);
  }
  if (!take_modifiers(trim(text), request)) return std::nullopt;
  if (request.has_modifier() && !has_own_name && !request.is_time())
    request.name.append(':', request.in_user ? "u" : "", request.in_kernel ? "k" : "");
  if (request.name.overflowed() || request.pmu.overflowed() || request.terms.overflowed()) return std::nullopt;
  return request;
}

bool CounterRequest::uses_core_pmu() const {
  return named != nullptr ? named->needs_pmu() : matches("cpu*", pmu) || matches("arm*", pmu);
}

bool CounterRequest::is_only_in_kernel() const {
  return named != nullptr && (named->name == "context-switches" || named->name == "cpu-migrations");
}

bool CounterSelection::choose_count(std::string_view text, bool add) {
  const std::optional<CounterRequest> request = CounterRequest::parse(text);
  return request && choose(*request, add);
}

bool CounterSelection::choose_sample(std::string_view text, bool add) {
  const bool has_period = text.find('@') != std::string_view::npos;
  std::optional<CounterRequest> request = CounterRequest::parse(take_until(text, "@"));
  if (!request) return false;
  request->period = request->named != nullptr ? request->named->period : kRawPeriod;
  if (has_period) {
    const std::optional<std::int64_t> time = request->is_time() ? parse_duration(text) : std::nullopt;
    request->period = time ? static_cast<std::uint64_t>(*time) : parse_count(trim(text)).value_or(0);
  }
  if (request->period == 0 || request->period > kLongestPeriod) return false;
  if (request->is_time()) request->period = std::max(request->period, kShortestTimePeriod);
  return choose(*request, add);
}

bool CounterSelection::choose(const CounterRequest& request, bool add) {
  const auto chosen = std::span(requests_).first(size_);
  const auto place = std::ranges::find(chosen, request.name.view(), [](const auto& each) { return each.name.view(); });
  const auto index = static_cast<std::size_t>(place - chosen.begin());
  if (add) {
    if (index == requests_.size()) return false;
    requests_[index] = request;
    size_ = std::max(size_, index + 1);
  } else if (index < size_) {
    std::shift_left(place, chosen.end(), 1);
    --size_;
  }
  return true;
}

bool CounterSelection::uses_core_pmu() const { return std::ranges::any_of(all(), &CounterRequest::uses_core_pmu); }

}  // namespace tacho
