// The providers that have a manifest or a MOF class on this machine.
#pragma once

#include "collectors/etw/api.hpp"
#include "platform/mapping.hpp"

namespace tacho::etw {

struct InstalledProvider {
  // The offset of the first entry in a PROVIDER_ENUMERATION_INFO, and the size of each.
  static constexpr std::size_t kFirstAt = 8;
  static constexpr std::size_t kSize = 24;

  Guid guid;
  FixedText<256> name;
};

class InstalledProviders {
 public:
  InstalledProviders() = default;
  // Asks TDH, which loads DLLs and may take any time. So in a recording, only ETW's own thread may do this.
  explicit InstalledProviders(Api& api);

  // Returns nothing past the last.
  [[nodiscard]] std::optional<InstalledProvider> at(std::size_t index) const;

 private:
  Mapping room_;
  Bytes list_;  // in `room_`
};

}  // namespace tacho::etw
