#include "collectors/etw/recording/session.hpp"

#include <algorithm>

#include "collectors/etw/flags.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/etw/profile_sources.hpp"
#include "collectors/etw/reasons.hpp"
#include "platform/mapping.hpp"

namespace tacho::etw {
namespace {

// Thread and process events are always on, since they tell which process every other event belongs to.
constexpr std::uint32_t kAlwaysOn = kProcessGroup | kThreadGroup | kNoConfigurationGroup;

// The buffers are in the kernel's non-paged pool. ETW takes two for each CPU, and more as it needs them.
constexpr std::uint32_t kBufferKib = 128;
constexpr std::uint32_t kSpareBuffers = 256;

constexpr std::uint32_t kTimerSource = 0;
constexpr std::uint32_t kUsualTimerInterval = 10'000;
constexpr std::uint8_t kCounterSample = 47;

bool wants_kernel(const Selection& selection) {
  return selection.switches || selection.flags.any() || !selection.sampled.empty();
}

bool always_has_stacks(const WindowsFlag& flag) { return flag.name == "PROFILE" || flag.name == "HARD_FAULTS"; }

}  // namespace

bool EtwSession::is_wanted(const Selection& selection) { return wants_kernel(selection) || selection.providers.any(); }

FlagSet EtwSession::wanted_flags() const {
  FlagSet flags = selection_.flags;
  flags[index_of_flag("CSWITCH")] = selection_.switches;
  for (const CounterRequest& request : selection_.sampled.all()) {
    if (request.is_time()) flags.set(index_of_flag("PROFILE"));
  }
  return flags;
}

void EtwSession::refuse_kernel(std::string_view reason) {
  why_no_switches_.assign(reason);
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    const WindowsFlag& flag = kWindowsFlags[index];
    if (selection_.flags[index]) findings_.source(flag.name, flag.has_source() ? reason : flag.meaning);
    if (selection_.stacked_flags[index]) findings_.source(Message::of("stack:", flag.name), reason);
  }
  for (const CounterRequest& request : selection_.sampled.all())
    findings_.source(Message::of("sample:", request.name), reason);
}

void EtwSession::refuse(std::string_view reason) {
  refuse_kernel(reason);
  providers_.refuse(reason);
  if (selection_.system) findings_.source("system", reason);
}

// This changes no setting yet, because the session's name must first record what is going to change.
void EtwSession::choose_counters(Counters& reasons) {
  const std::span<const CounterRequest> requests = selection_.sampled.all();
  if (std::ranges::all_of(requests, &CounterRequest::is_time)) return;
  const Mapping room = Mapping::anonymous(ProfileSource::kRoomForList);
  const Bytes sources = api_.profile_sources(room.bytes());
  const std::optional<SessionName> other_session = session_with_counters(api_);

  for (std::size_t index = 0; index < requests.size(); ++index) {
    const CounterRequest& request = requests[index];
    if (request.is_time()) continue;
    const std::optional<ProfileSource> source = ProfileSource::find(sources, request);
    const auto is_taken = [&](const ProfiledCounter& counter) { return counter.source == source->id; };
    std::uint32_t before = 0;
    if (request.has_modifier()) {
      reasons[index].assign("Windows counts in the kernel and outside it alike");
    } else if (!source || source->id == kTimerSource) {
      reasons[index].assign(kNoSuchSource);
    } else if (other_session) {
      reasons[index] = explain_counters_in_use(*other_session);
    } else if (plan_.counter_count == ProfiledCounter::kMost) {
      reasons[index].assign("at most ", ProfiledCounter::kMost, " counters can be sampled");
    } else if (std::ranges::any_of(std::span(plan_.counters).first(plan_.counter_count), is_taken)) {
      reasons[index].assign("another item has the profile source ", source->name);
    } else if (const Status status = api_.get_interval(source->id, before); status != kSuccess) {
      reasons[index] = explain(ApiCall::set_counters, status);
    } else {
      const std::uint64_t interval = std::min<std::uint64_t>(
          std::max<std::uint64_t>(request.period, source->least_interval), source->most_interval);
      plan_.counters[plan_.counter_count++] = {request.name, source->id, static_cast<std::uint32_t>(interval), before};
    }
  }
}

// Enables the counters one at a time, since the CPU may not have enough for all of them.
void EtwSession::enable_counters(Counters& reasons) {
  const std::span<const CounterRequest> requests = selection_.sampled.all();
  const auto reason_of = [&](const ProfiledCounter& counter) -> Message& {
    const auto same = [&](const CounterRequest& request) { return request.name.view() == counter.name.view(); };
    return reasons[static_cast<std::size_t>(std::ranges::find_if(requests, same) - requests.begin())];
  };
  std::array<std::uint32_t, ProfiledCounter::kMost> sources{};
  std::size_t kept = 0;
  for (const ProfiledCounter& counter : std::span(plan_.counters).first(plan_.counter_count)) {
    sources[kept] = counter.source;
    Status status = api_.set_interval(counter.source, counter.interval);
    if (status == kSuccess) status = api_.set_sampled_sources(std::span(sources).first(kept + 1));
    reason_of(counter) = explain(ApiCall::set_counters, status);
    if (status == kSuccess) plan_.counters[kept++] = counter;
  }
  const Status status = kept != 0 ? add_groups({&kCounterProfileGroup, 1}) : kSuccess;
  plan_.counter_count = status == kSuccess ? kept : 0;
  for (const ProfiledCounter& counter : std::span(plan_.counters).first(kept))
    reason_of(counter) = explain(ApiCall::set_counters, status);
}

Status EtwSession::add_groups(std::span<const std::uint32_t> groups) {
  Groups more = groups_;
  for (const std::uint32_t group : groups) more.add(group);
  const Status status = more == groups_ ? kSuccess : api_.set_groups(handle_, more);
  if (status == kSuccess) groups_ = more;
  return status;
}

Message EtwSession::enable_stacks() {
  std::array<ClassicEvent, 256> events{};
  std::size_t count = 0;
  const auto add = [&](Class event_class, std::uint8_t opcode) {
    if (plan_.stacked.has(event_class, opcode)) return;
    plan_.stacked.add(event_class, opcode);
    events[count++] = {guid_of(event_class), opcode};
  };
  const FlagSet wanted = wanted_flags();
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    const WindowsFlag& flag = kWindowsFlags[index];
    if (!wanted[index] || flag.stacks.event_class == Class::none) continue;
    if (!selection_.stacked_flags[index] && !always_has_stacks(flag)) continue;
    for (std::uint8_t opcode = flag.stacks.first_opcode; opcode <= flag.stacks.last_opcode; ++opcode)
      add(flag.stacks.event_class, opcode);
  }
  if (plan_.counter_count != 0) add(Class::perf_info, kCounterSample);

  const Status status = count != 0 ? api_.set_stacks(handle_, std::span(events).first(count)) : kSuccess;
  const Message reason = explain(ApiCall::set_stacks, status);
  if (status != kSuccess) {
    plan_.stacked = {};
    findings_.add("note", Message::of("Samples have only their innermost function: ", reason, '.'));
  }
  return reason;
}

void EtwSession::enable_kernel(Counters& reasons) {
  plan_.has_kernel = true;
  groups_.add(kAlwaysOn);
  const Message why_no_stacks = enable_stacks();

  const FlagSet wanted = wanted_flags();
  FlagSet enabled;
  Message why_no_timer;
  for (std::size_t index = 0; index < kFlagCount; ++index) {
    const WindowsFlag& flag = kWindowsFlags[index];
    if (!wanted[index]) continue;
    const Message reason =
        flag.has_source() ? explain(ApiCall::set_groups, add_groups(flag.groups)) : Message::of(flag.meaning);
    enabled[index] = reason.empty();
    if (flag.name == "CSWITCH") why_no_switches_ = reason;
    if (flag.name == "PROFILE") why_no_timer = reason;
    if (selection_.flags[index]) findings_.source(flag.name, reason);
    if (!selection_.stacked_flags[index]) continue;
    const std::string_view refusal = flag.stacks.event_class == Class::none ? kNoStacks : why_no_stacks.view();
    findings_.source(Message::of("stack:", flag.name), reason.empty() ? refusal : reason.view());
  }
  plan_.switches = enabled[index_of_flag("CSWITCH")];
  plan_.dispatcher = enabled[index_of_flag("DISPATCHER")];
  plan_.processes = enabled[index_of_flag("PROC_THREAD")];
  plan_.images = enabled[index_of_flag("LOADER")];
  plan_.has_all_switches = groups_.has(kSwitchGroup);
  if (enabled[index_of_flag("CPU_CONFIG")])
    findings_.add("note", Message::of("The machine has ", api_.cpus(), " CPUs."));

  // The timer's interval is the whole machine's, and stays as it is.
  if (!enabled[index_of_flag("PROFILE")] || api_.get_interval(kTimerSource, plan_.timer_interval) != kSuccess)
    plan_.timer_interval = kUsualTimerInterval;
  enable_counters(reasons);
  const std::span<const CounterRequest> requests = selection_.sampled.all();
  for (std::size_t index = 0; index < requests.size(); ++index)
    findings_.source(Message::of("sample:", requests[index].name),
                     requests[index].is_time() ? why_no_timer : reasons[index]);
}

// Returns why the session could not be created, or an empty message.
Message EtwSession::create(bool kernel) {
  const std::uint32_t least = 2 * api_.cpus();
  const Status status = api_.start(name_, {kernel ? kAlwaysOn : 0, kBufferKib, least, least + kSpareBuffers}, handle_);
  running_ = status == kSuccess;
  return explain(kernel ? ApiCall::start_kernel_session : ApiCall::start_session, status);
}

bool EtwSession::start(std::uint64_t recording, Consumer& consumer) {
  if (!api_.is_real()) {
    refuse(kWineHasNoEtw);
    return false;
  }
  // Stop dead processes' sessions first, since they may occupy all of the few kernel sessions that Windows allows.
  dead_sessions(api_, true);

  const ProcessIdentity self = api_.self();
  plan_.pid = self.pid;
  plan_.ticks_per_second = api_.ticks_per_second();
  plan_.system = selection_.system;
  Counters counters;
  choose_counters(counters);
  name_ = session_name(self, recording, std::span(plan_.counters).first(plan_.counter_count));

  const Message why_no_kernel = wants_kernel(selection_) ? create(true) : Message::of("it was not asked for");
  Message failure = why_no_kernel;
  if (!running_ && selection_.providers.any()) failure = create(false);
  if (running_) failure = explain(ApiCall::open_session, api_.consume(name_, consumer));
  if (!failure.empty()) {
    control(Api::Control::stop);
    refuse(failure);
    return false;
  }

  if (why_no_kernel.empty()) {
    enable_kernel(counters);
  } else {
    plan_.counter_count = 0;
    refuse_kernel(why_no_kernel);
  }
  plan_.from = api_.now();
  if (selection_.system) findings_.source("system", "");
  return true;
}

void EtwSession::enable_providers(const InstalledProviders* installed) {
  if (running_) providers_.enable(handle_, selection_.system ? std::nullopt : std::optional(plan_.pid), installed);
}

std::optional<Losses> EtwSession::control(Api::Control control) {
  if (!running_) return std::nullopt;
  if (control == Api::Control::stop) restore_intervals(api_, name_);
  Losses losses;
  const Status status = api_.control(name_, control, losses);
  if (status == kNoSuchSession) restore_intervals(api_, name_);
  running_ = control != Api::Control::stop && status != kNoSuchSession;
  return status == kSuccess ? std::optional(losses) : std::nullopt;
}

void EtwSession::disable_events() {
  if (!std::exchange(running_, false)) return;
  if (plan_.has_kernel) api_.set_groups(handle_, {});
  providers_.disable(handle_);
  restore_intervals(api_, name_);
}

}  // namespace tacho::etw
