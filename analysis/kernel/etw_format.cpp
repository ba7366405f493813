#include "analysis/kernel/etw_format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

namespace tacho {
namespace {

using etw::Amount;
using etw::Meaning;

// Limits the output: even a short record can hold a long array of structures whose members are empty.
constexpr std::size_t kMostSteps = 1 << 17;
constexpr int kDeepest = 16;

// A longer array of bytes is one value.
constexpr std::size_t kLongestByteArray = 16;

std::uint64_t big_endian(Bytes bytes) {
  std::uint64_t number = 0;
  for (const std::uint8_t byte : bytes) number = number << 8 | byte;
  return number;
}

std::string sid_text(Bytes sid) {
  ByteReader in(sid);
  const int revision = in.fixed<std::uint8_t>();
  in.bytes(1);
  std::string text = fmt::format("S-{}-{}", revision, big_endian(in.bytes(6)));
  while (in.left() != 0) text += fmt::format("-{}", in.fixed<std::uint32_t>());
  return text;
}

// Formats a FILETIME, which counts units of 100 ns since 1601.
std::string file_time_text(std::uint64_t time) {
  constexpr std::uint64_t kPerSecond = 10'000'000;
  const std::uint64_t seconds = time / kPerSecond;
  const std::chrono::year_month_day date =
      std::chrono::sys_days(std::chrono::year(1601) / 1 / 1) + std::chrono::days(seconds / 86400);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:07}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), seconds / 3600 % 24,
                     seconds / 60 % 60, seconds % 60, time % kPerSecond);
}

std::string system_time_text(Bytes bytes) {
  const auto parts = load<std::array<std::uint16_t, 8>>(bytes.data());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}", parts[0], parts[1], parts[3], parts[4], parts[5],
                     parts[6], parts[7]);
}

std::string ipv6_text(Bytes bytes) {
  std::array<std::uint64_t, 8> groups{};
  for (std::size_t i = 0; i < groups.size(); ++i) groups[i] = big_endian(bytes.subspan(2 * i, 2));
  return fmt::format("{:x}", fmt::join(groups, ":"));
}

Argument number(FieldType type, std::uint64_t bits) { return {"", type, bits, ""}; }
Argument binary(Bytes bytes) { return {"", FieldType::binary, 0, as_text(bytes)}; }

}  // namespace

EtwFormat::EtwFormat(std::string_view layout) {
  if (take_until(layout, "\n").substr(etw::kLayoutMark.size()) == "4") pointer_size_ = 4;
  while (const auto field = etw::LayoutField::parse(take_until(layout, "\n"), pointer_size_))
    fields_.push_back({*field});
  for (std::size_t index = 0; index < fields_.size();) index = link(index, 0);
}

// Returns the index after the field and its members.
std::size_t EtwFormat::link(std::size_t index, int depth) {
  if (depth > kDeepest) {
    fields_.resize(index);
    return index;
  }
  std::size_t next = index + 1;
  std::uint32_t members = fields_[index].meaning == Meaning::structure ? fields_[index].length.number : 0;
  for (; members != 0 && next < fields_.size(); --members) next = link(next, depth + 1);
  // If a member of the structure cannot be parsed, the offset of the array's second element is unknown too.
  if (members != 0 || next > fields_.size()) {
    fields_.resize(index);
    return index + 1;
  }
  return fields_[index].next = next;
}

void EtwFormat::decode(std::string_view record, std::vector<Argument>& into) {
  into.clear();
  texts_.clear();
  into_ = &into;
  in_ = {as_bytes(record), pointer_size_};
  steps_left_ = kMostSteps;
  read_fields(0, fields_.size(), "");
  if (in_.left() != 0) add("etw.raw", binary(in_.bytes(in_.left())));
}

void EtwFormat::add(const std::string& key, Argument value) {
  value.key = texts_.emplace_back(key);
  value.null |= !in_.ok();
  into_->push_back(value);
}

Argument EtwFormat::text(std::string text) { return {"", FieldType::string, 0, texts_.emplace_back(std::move(text))}; }

std::uint64_t EtwFormat::take_amount(const Amount& amount) {
  switch (amount.from) {
    case Amount::From::field:
      return amount.number < fields_.size() ? fields_[amount.number].latest : 0;
    case Amount::From::u16:
      return in_.fixed<std::uint16_t>();
    case Amount::From::u16_big_endian:
      return big_endian(in_.bytes(2));
    case Amount::From::u32:
      return in_.u32();
    case Amount::From::number:
      return amount.number;
    default:
      return in_.left();
  }
}

void EtwFormat::read_fields(std::size_t first, std::size_t end, const std::string& prefix) {
  for (std::size_t index = first; index < end && steps_left_ != 0; index = fields_[index].next) {
    const Field& field = fields_[index];
    const std::string key = prefix + std::string(field.name.substr(0, 255));
    if (field.count.from == Amount::From::nowhere) {
      read_value(index, key);
      continue;
    }
    --steps_left_;
    const std::uint64_t count = take_amount(field.count);
    if (!in_.ok() || (field.size == 1 && count > kLongestByteArray)) {
      add(key, binary(in_.bytes(count)));
      continue;
    }
    for (std::uint64_t i = 0; i < count && steps_left_ != 0; ++i) {
      const std::size_t left = in_.left();
      read_value(index, fmt::format("{}[{}]", key, i));
      if (in_.left() == left) break;
    }
  }
}

void EtwFormat::read_value(std::size_t index, const std::string& key) {
  --steps_left_;
  Field& field = fields_[index];
  if (field.meaning == Meaning::structure) return read_fields(index + 1, field.next, key + ".");
  add(key, field.size != 0 ? read_sized(field) : read_unsized(field));
}

Argument EtwFormat::read_sized(Field& field) {
  const Bytes bytes = in_.bytes(field.size);
  field.latest = 0;
  if (!in_.ok()) return {};
  std::memcpy(&field.latest, bytes.data(), std::min(bytes.size(), sizeof field.latest));
  const std::uint64_t bits = field.latest;
  switch (field.meaning) {
    case Meaning::signed_number: {
      const std::size_t spare = 64 - 8 * field.size;
      return number(FieldType::signed_integer,
                    static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << spare) >> spare));
    }
    case Meaning::hex:
      return number(FieldType::pointer, bits);
    case Meaning::real:
      if (field.size == sizeof(double)) return number(FieldType::real, bits);
      return number(FieldType::single, std::bit_cast<std::uint64_t>(double{load<float>(bytes.data())}));
    case Meaning::boolean:
      return number(FieldType::boolean, bits);
    case Meaning::port:
      return number(FieldType::unsigned_integer, big_endian(bytes));
    case Meaning::ipv4:
      return text(fmt::format("{}", fmt::join(bytes, ".")));
    case Meaning::ipv6:
      return text(ipv6_text(bytes));
    case Meaning::guid:
      return text(std::string(load<etw::Guid>(bytes.data()).text().view()));
    case Meaning::file_time:
      return text(file_time_text(bits));
    case Meaning::system_time:
      return text(system_time_text(bytes));
    default:
      return number(FieldType::unsigned_integer, bits);
  }
}

Argument EtwFormat::read_unsized(const Field& field) {
  if (field.meaning == Meaning::sid || field.meaning == Meaning::token_sid) {
    const Bytes sid = field.meaning == Meaning::sid ? in_.sid() : in_.token_sid();
    return sid.empty() ? Argument{.key = "", .bytes = "", .null = true} : text(sid_text(sid));
  }
  const std::size_t width = field.meaning == Meaning::wide_text ? 2 : 1;
  const Amount::From from = field.length.from;
  Bytes bytes;
  if (from == Amount::From::nowhere && field.meaning != Meaning::bytes) {
    bytes = in_.terminated(width);
  } else {
    const bool in_characters = from == Amount::From::number || from == Amount::From::field;
    bytes = in_.bytes(std::min<std::uint64_t>(take_amount(field.length), 1 << 30) * (in_characters ? width : 1));
    if (field.meaning == Meaning::bytes) return binary(bytes);
    // Text of a fixed length may end sooner.
    if (in_characters) bytes = etw::PayloadReader(bytes, pointer_size_).terminated(width);
  }
  if (width == 1) return {"", FieldType::string, 0, as_text(bytes)};
  std::string room(3 * bytes.size() / 2, '\0');
  room.resize(etw::utf8_of(bytes, room).size());
  return text(std::move(room));
}

}  // namespace tacho
