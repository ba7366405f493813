#include "analysis/tables/arrow_export.hpp"

#include <tacho/analysis.h>

#include <array>

namespace tacho {
namespace {

// By ColumnType. That of a dictionary is the type of its codes.
constexpr std::array kArrowFormats = {"i", "l", "g", "b", "tsu:UTC", "u", "i", "+l", "+m"};

// What a schema or an array owns. A receiver may move a child out and release it later, so each holds the batch.
template <class Node>
struct Owned {
  std::deque<Node> children;
  std::vector<Node*> pointers;
  Node dictionary{};
  std::vector<const void*> buffers;
  std::shared_ptr<const Batch> batch;

  static Owned& attach_to(Node& node) {
    auto* owned = new Owned();
    node.private_data = owned;
    node.release = [](Node* released) {
      const std::unique_ptr<Owned> self(static_cast<Owned*>(released->private_data));
      for (Node& child : self->children) {
        if (child.release != nullptr) child.release(&child);
      }
      if (self->dictionary.release != nullptr) self->dictionary.release(&self->dictionary);
      released->release = nullptr;
    };
    return *owned;
  }
};

template <class Node>
Node& add_child(Node& parent) {
  auto& owned = *static_cast<Owned<Node>*>(parent.private_data);
  owned.pointers.push_back(&owned.children.emplace_back());
  parent.children = owned.pointers.data();
  ++parent.n_children;
  return owned.children.back();
}

template <class Node>
Node& add_dictionary(Node& parent) {
  return *(parent.dictionary = &static_cast<Owned<Node>*>(parent.private_data)->dictionary);
}

ArrowSchema& describe_field(ArrowSchema& out, const char* name, const char* format, bool is_nullable = true) {
  out = {};
  out.name = name;
  out.format = format;
  out.flags = is_nullable ? ARROW_FLAG_NULLABLE : 0;
  Owned<ArrowSchema>::attach_to(out);
  return out;
}

ArrowArray& fill_array(ArrowArray& out, const std::shared_ptr<const Batch>& batch, std::size_t length,
                       std::vector<const void*> buffers) {
  out = {};
  Owned<ArrowArray>& owned = Owned<ArrowArray>::attach_to(out);
  owned.batch = batch;
  owned.buffers = std::move(buffers);
  out.length = static_cast<std::int64_t>(length);
  out.n_buffers = std::ssize(owned.buffers);
  out.buffers = owned.buffers.data();
  return out;
}

void export_column(ArrowArray& out, const std::shared_ptr<const Batch>& batch, const ColumnBuilder& column) {
  fill_array(out, batch, column.length(), column.buffers()).null_count = static_cast<std::int64_t>(column.null_count());
  if (column.type() == ColumnType::dictionary)
    return export_column(add_dictionary(out), batch, column.children().front());
  ArrowArray& parent = column.type() == ColumnType::map
                           ? fill_array(add_child(out), batch, column.children().front().length(), {nullptr})
                           : out;
  for (const ColumnBuilder& child : column.children()) export_column(add_child(parent), batch, child);
}

}  // namespace

void export_schema(const std::vector<ColumnName>& columns, ArrowSchema& out) {
  describe_field(out, "", "+s", false);
  for (const auto& [name, type] : columns) {
    ArrowSchema& field = describe_field(add_child(out), name.data(), kArrowFormats.at(static_cast<std::size_t>(type)));
    if (type == ColumnType::dictionary) describe_field(add_dictionary(field), "", "u");
    if (type == ColumnType::list) describe_field(add_child(field), "item", "u");
    if (type != ColumnType::map) continue;
    ArrowSchema& entries = describe_field(add_child(field), "entries", "+s", false);
    describe_field(add_child(entries), "key", "u", false);
    describe_field(add_child(entries), "value", "u");
  }
}

void export_batch(const std::shared_ptr<const Batch>& batch, ArrowArray& out) {
  fill_array(out, batch, batch->rows, {nullptr});
  for (const ColumnBuilder& column : batch->columns) export_column(add_child(out), batch, column);
}

}  // namespace tacho
