// Memory straight from the OS: the library runs in signal handlers and inside allocators, so it stays off the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>

#include "platform/file.hpp"

namespace tacho {

std::size_t page_size();

constexpr std::size_t round_up(std::size_t size, std::size_t unit) { return (size + unit - 1) / unit * unit; }

// Whether a mapping may reach past the end of its file, whose pages get storage as they are touched, and keeps the
// file's locks by itself. On Windows it ends with the file, which has all its storage from the start and must stay
// open.
constexpr bool kMapsLazily = !kOnWindows;

class Mapping {
 public:
  enum class Sharing { read_write, copy_on_write };
  enum class Children { get_nothing, get_zeroes, get_copy };  // after a fork

  Mapping() = default;
  Mapping(Mapping&& other) noexcept : bytes_(other.release()) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping();

  // Zeroes, which cost memory only once they are touched.
  static Mapping anonymous(std::size_t size, Children children = Children::get_nothing);
  // The same for memory that will be filled, in huge pages where the system has them: they take far fewer faults.
  static Mapping to_fill(std::size_t size);
  // A forked child gets nothing of it, and so holds none of the file's locks.
  static Mapping of(const File& file, std::size_t size, Sharing sharing);
  // A second view of a shared file's pages, which outlasts the first. Empty on Windows.
  static Mapping duplicate(std::span<std::uint8_t> pages);
  // Takes back what release() gave up.
  static Mapping adopt(std::span<std::uint8_t> bytes) {
    Mapping mapping;
    mapping.bytes_ = bytes;
    return mapping;
  }

  explicit operator bool() const { return !bytes_.empty(); }
  [[nodiscard]] std::uint8_t* data() const { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] std::span<std::uint8_t> bytes() const { return bytes_; }
  std::span<std::uint8_t> release() { return std::exchange(bytes_, {}); }

 private:
  std::span<std::uint8_t> bytes_;
};

// On Linux: whether a VmFlags line of /proc/self/smaps is that of a Mapping.
bool is_marked_as_ours(std::string_view vm_flags);

// The functions below take whole pages.
void set_in_core_files(std::span<std::uint8_t> pages, bool included);
// On Linux: marks memory that is not a Mapping so that is_marked_as_ours() accepts it.
void mark_as_ours(std::span<std::uint8_t> pages);
void forbid_access(std::span<std::uint8_t> pages);
// Puts fresh private zeroes at the same addresses, so that a thread which still writes there does no harm.
void replace_with_zeroes(std::span<std::uint8_t> pages);
// Puts a file at the same addresses, in one step. False if it cannot, as on Windows.
bool replace_with_file(std::span<std::uint8_t> pages, const File& file, Mapping::Sharing sharing);
// Frees the storage of a shared file's pages. That needs no permission on the file or its folder.
void free_file_storage(std::span<std::uint8_t> pages);
// Gets storage for pages now, where a first write could raise SIGBUS, and keeps what they hold. False if there is none.
bool populate(std::span<std::uint8_t> pages);

// Owns one T in a mapping of its own. Members without an initialiser start as zeroes and stay untouched. A class that
// "must live in a Mapped" relies on those zeroes, or is too large for a stack.
template <class T>
class Mapped {
 public:
  Mapped() = default;
  Mapped(Mapped&&) noexcept = default;
  Mapped& operator=(Mapped&&) noexcept = default;
  ~Mapped() {
    if (memory_) get()->~T();
  }

  // Empty if there is no memory.
  template <class... Arguments>
  static Mapped make(Arguments&&... arguments) {
    Mapped made;
    made.memory_ = Mapping::anonymous(sizeof(T));
    if (!made.memory_) return made;
    if constexpr (sizeof...(Arguments) == 0) {
      new (made.memory_.data()) T;
    } else {
      new (made.memory_.data()) T(std::forward<Arguments>(arguments)...);
    }
    return made;
  }

  static Mapped adopt(T* object) {
    Mapped adopted;
    adopted.memory_ = Mapping::adopt({reinterpret_cast<std::uint8_t*>(object), sizeof(T)});
    return adopted;
  }

  explicit operator bool() const { return static_cast<bool>(memory_); }
  [[nodiscard]] T* get() const { return reinterpret_cast<T*>(memory_.data()); }
  T* operator->() const { return get(); }
  T& operator*() const { return *get(); }
  T* release() { return reinterpret_cast<T*>(memory_.release().data()); }

 private:
  Mapping memory_;
};

}  // namespace tacho
