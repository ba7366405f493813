#include "collectors/etw/probe.hpp"

#include "collectors/etw/flags.hpp"
#include "collectors/etw/leftovers.hpp"
#include "collectors/etw/reasons.hpp"

namespace tacho::etw {

Allowed probe(Api& api) {
  if (!api.is_real()) return {Message::of(kWineHasNoEtw), Message::of(kWineHasNoEtw), Message::of(kWineHasNoEtw)};
  const SessionName name = session_name(api.self(), 0, {});
  SessionShape shape{kNoConfigurationGroup, 4, 2 * api.cpus(), 2 * api.cpus()};
  Handle session = 0;
  Allowed allowed;
  allowed.samples = allowed.kernel = explain(ApiCall::start_kernel_session, api.start(name, shape, session));
  if (allowed.kernel.empty()) {
    allowed.samples = explain(ApiCall::set_groups, api.set_groups(session, {{kNoConfigurationGroup | kProfileGroup}}));
  } else {
    shape.kernel_flags = 0;
    allowed.providers = explain(ApiCall::start_session, api.start(name, shape, session));
  }
  if (Losses losses; allowed.providers.empty()) api.control(name, Api::Control::stop, losses);
  return allowed;
}

}  // namespace tacho::etw
