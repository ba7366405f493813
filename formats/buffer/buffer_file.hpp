// The buffer of another recording, live or dead, opened through its file.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/buffer/buffer.hpp"
#include "platform/file.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class BufferFile {
 public:
  // "tacho-<uid>-<pid>-<recording>.buffer"
  static FixedText<64> name_for(std::uint32_t user, std::uint32_t pid, std::uint64_t recording);
  static bool is_name(std::string_view name, std::optional<std::uint32_t> user = {});

  // Whether a live process records to the file. This is far cheaper than opening it.
  static bool is_in_use(const char* path);

  // Trusts only a regular file that belongs to `user` and that no one else may write. On failure, `error` says why.
  static std::optional<BufferFile> open(const char* path, std::uint32_t user, Message& error);

  // Nothing if the file is not (yet) a buffer of this release, or no longer holds the recording's events.
  [[nodiscard]] std::optional<Buffer> buffer() const;

  // Whether the file is of no further use: its trace is finished, or its recorder died while creating it.
  [[nodiscard]] bool is_abandoned() const;

  [[nodiscard]] bool owner_alive() const { return file_.locked_by_another(File::Lock::owner); }
  [[nodiscard]] const File& file() const { return file_; }

 private:
  File file_;
  Mapping mapping_;
};

}  // namespace tacho
