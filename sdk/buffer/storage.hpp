// Owns a recording's buffer. That is a shared file, which outlives a kill, or private memory if no file can be made.
//
// A write to a page that a full tmpfs cannot back raises SIGBUS, and backing all pages at once would slow the start. So
// each part is reserved in steps, before it is used.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "formats/buffer/buffer.hpp"
#include "platform/mapping.hpp"
#include "platform/sync.hpp"
#include "sdk/settings/settings.hpp"

namespace tacho {

class Storage {
 public:
  enum Part { kPool, kHistory, kAbout0, kAbout1, kLedger, kCrash, kSites, kParts };

  // False if there is no memory at all.
  bool create(const Settings& settings, std::uint64_t recording);

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] std::string_view path() const { return path_; }                  // empty for private memory
  [[nodiscard]] std::string_view outside_path() const { return outside_path_; }  // see path_outside_emulator()
  [[nodiscard]] std::string_view why_private() const {
    if (lost_file_) return "its file was deleted, and could not be made again";
    return went_private_ ? "its file system filled up" : why_private_.view();
  }

  // Makes the first bytes of a part safe to write. Where the file system has no room, the rest of the buffer becomes
  // private memory. False only if another thread that was doing this has crashed.
  bool reserve(Part part, std::size_t bytes) { return bytes <= reserved_[part] || grow(part, bytes); }
  [[nodiscard]] std::size_t reserved(Part part) const { return reserved_[part]; }

  // The most that the sites may take.
  [[nodiscard]] std::size_t site_capacity() const { return pages_of(kSites).size(); }

  [[nodiscard]] bool file_was_deleted() const;
  // Copies the buffer to a new file of the same name, and maps that in its place. Nothing may write to it meanwhile.
  // Returns the old file's pages up to the sites; empty if it fails, and the buffer then is never moved again.
  Mapping move_to_new_file();

  // Removes the buffer's file, once the trace is complete without it. The memory stays mapped, for a core file.
  void remove_file();
  // Frees the memory. Its addresses stay writable, for threads that have not yet noticed that the recording has ended.
  void release_memory();

 private:
  bool create_file(const Settings& settings, std::uint64_t recording, const BufferLayout& layout);
  void map_for_core_files(const File& file, const BufferLayout& layout);
  bool copy_to(const File& file) const;
  bool grow(Part part, std::size_t bytes);
  [[nodiscard]] std::span<std::uint8_t> pages_of(Part part) const;
  bool extend_file(std::size_t size);

  File kept_open_;  // on Windows, where a mapping does not keep the file's lock
  Mapping memory_;
  Mapping core_copy_;  // core files omit shared mappings, but include a private one that has a written page
  Buffer buffer_;
  Path path_;
  Path outside_path_;
  FileStatus file_;
  FileStatus folder_;
  bool file_remains_ = false;
  std::atomic<bool> lost_file_ = false;
  Message why_private_;
  std::atomic<bool> went_private_ = false;

  Mutex growing_;                                            // takes no other lock
  std::array<std::atomic<std::size_t>, kParts> reserved_{};  // publishes the pages
};

}  // namespace tacho
