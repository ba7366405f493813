// Windows's users and access lists, as the numbers and modes of file.hpp.
#pragma once

#include "platform/windows.hpp"

namespace tacho {

// A file that belongs to the administrators, or to no one, as on FAT, counts as this user's.
std::uint32_t owner_of(HANDLE file);

// The security attributes of a new file, which belongs to this user. If the mode has no bits for others, only the user,
// the administrators and the system have access. Otherwise the file inherits its folder's access list.
class NewFileSecurity {
 public:
  explicit NewFileSecurity(std::uint32_t mode);
  NewFileSecurity(const NewFileSecurity&) = delete;
  NewFileSecurity& operator=(const NewFileSecurity&) = delete;

  SECURITY_ATTRIBUTES* attributes() { return &attributes_; }

 private:
  SECURITY_DESCRIPTOR descriptor_{};
  SECURITY_ATTRIBUTES attributes_{};
  std::array<DWORD, 96> list_{};
  std::array<DWORD, SECURITY_MAX_SID_SIZE / sizeof(DWORD)> user_{};
};

}  // namespace tacho
