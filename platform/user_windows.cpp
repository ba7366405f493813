#include "platform/user_windows.hpp"

namespace tacho {
namespace {

using Sid = std::array<DWORD, SECURITY_MAX_SID_SIZE / sizeof(DWORD)>;

// Returns all zeroes, which is not a valid SID, if the token cannot be read.
Sid own_sid() {
  Sid sid{};
  HANDLE opened = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return sid;
  struct {
    TOKEN_USER user;
    Sid room;
  } answer{};
  if (DWORD size = 0; GetTokenInformation(opened, TokenUser, &answer, sizeof answer, &size) != 0) {
    CopySid(sizeof sid, sid.data(), answer.user.User.Sid);
  }
  CloseHandle(opened);
  return sid;
}

Sid well_known(WELL_KNOWN_SID_TYPE kind) {
  Sid sid{};
  DWORD size = sizeof sid;
  CreateWellKnownSid(kind, nullptr, sid.data(), &size);
  return sid;
}

// The top bit keeps the number distinct from Linux's user ids, since Linux may see the same folder.
std::uint32_t number_of(const Sid& sid) {
  std::uint32_t hash = 0;
  for (const DWORD word : sid) hash = (hash ^ word) * 0x9e3779b1U + (hash >> 15);
  return hash | 1U << 31;
}

}  // namespace

std::uint32_t effective_user() {
  static constinit std::atomic<std::uint32_t> known = 0;
  if (known == 0) known = number_of(own_sid());
  return known;
}

std::uint32_t owner_of(HANDLE file) {
  std::array<DWORD, 64> descriptor{};
  DWORD size = 0;
  PSID owner = nullptr;
  BOOL defaulted = 0;
  Sid sid{};
  if (GetKernelObjectSecurity(file, OWNER_SECURITY_INFORMATION, descriptor.data(), sizeof descriptor, &size) == 0 ||
      GetSecurityDescriptorOwner(descriptor.data(), &owner, &defaulted) == 0 || owner == nullptr ||
      CopySid(sizeof sid, sid.data(), owner) == 0 || sid == well_known(WinBuiltinAdministratorsSid) ||
      sid == well_known(WinWorldSid)) {
    return effective_user();
  }
  return number_of(sid);
}

NewFileSecurity::NewFileSecurity(std::uint32_t mode) : user_(own_sid()) {
  attributes_.nLength = sizeof attributes_;
  if (IsValidSid(user_.data()) == 0) return;
  InitializeSecurityDescriptor(&descriptor_, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorOwner(&descriptor_, user_.data(), FALSE);
  attributes_.lpSecurityDescriptor = &descriptor_;
  if ((mode & 077) != 0) return;

  auto* list = reinterpret_cast<ACL*>(list_.data());
  InitializeAcl(list, sizeof list_, ACL_REVISION);
  for (Sid sid : {user_, well_known(WinBuiltinAdministratorsSid), well_known(WinLocalSystemSid)}) {
    AddAccessAllowedAce(list, ACL_REVISION, FILE_ALL_ACCESS & ~FILE_EXECUTE, sid.data());
  }
  SetSecurityDescriptorDacl(&descriptor_, TRUE, list, FALSE);
  SetSecurityDescriptorControl(&descriptor_, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

}  // namespace tacho
