#include "analysis/model/recording_labels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/read/chunk_index.hpp"

namespace tacho {

std::string id_text(const Recording& recording) { return fmt::format("{:016x}", recording.id); }

void RecordingLabels::read(const Recording& recording) {
  recording_ = &recording;
  texts_ = {{"file", recording.files.front()->path}, {"recording", id_text(recording)}};
  if (recording.described) {
    texts_.insert(
        texts_.end(),
        {{"host", recording.host}, {"program", recording.program}, {"pid", std::to_string(recording.os_pid)}});
  }
  texts_.insert(texts_.end(), recording.metadata.begin(), recording.metadata.end());
  std::erase_if(texts_, [this](const auto& label) { return std::ranges::find(keys_, label.first) == keys_.end(); });
  arguments_.clear();
  for (const auto& [key, value] : texts_) arguments_.push_back({.key = key, .type = FieldType::string, .bytes = value});
}

}  // namespace tacho
