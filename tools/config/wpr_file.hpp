// A .wprp file's profiles, with their bases, references and operations worked out.
#pragma once

#include <vector>

#include "tools/config/xml.hpp"

namespace tacho {

// An element with all that it inherits. A reference such as <SystemProviderId> has become what it refers to, and the
// items of a list such as <Keywords> replace the list.
struct WprPart {
  std::string kind;
  std::string key;   // its Id, or its Value
  std::string list;  // the list that it was an item of, if any
  std::size_t line = 0;
  XmlElement::Attributes attributes = {};
  std::vector<WprPart> parts = {};
  std::string undefined = {};  // an Id that it needs and the file does not define

  [[nodiscard]] std::string_view attribute(std::string_view name) const {
    const auto found = attributes.find(name);
    return found == attributes.end() ? std::string_view() : found->second;
  }
};

constexpr std::string_view kWprRoot = "WindowsPerformanceRecorder";

// Throws, with the line and the cause, if any part of the file is malformed.
std::vector<WprPart> read_wpr_profiles(const std::string& path, XmlElement root);

// The profiles that match `name`, or all if it is empty. Throws if there are none.
std::vector<const WprPart*> profiles_named(const std::vector<WprPart>& profiles, std::string_view name);
// Chooses the profile to record. Null if the profiles have different names, and none is the file's default.
const WprPart* profile_to_record(const std::vector<const WprPart*>& profiles, bool prefer_ring);

// Lists the profiles' distinct names, for a message.
std::string list_profile_names(const std::vector<const WprPart*>& profiles);

}  // namespace tacho
