#include "tools/export/kernel_dump.hpp"

#include "analysis/model/scope.hpp"
#include "tools/output/values.hpp"

namespace tacho {

void KernelDumper::write_head(std::string_view type, const Event& event, std::string_view name) {
  const KernelOwner owner{static_cast<std::uint8_t>(event.number(Field::owner))};
  json_.member("type", type);
  json_.member("ts", event.time);
  if (owner == KernelOwner::this_process && event.recording->described) json_.member("pid", event.recording->pid);
  if (const std::uint32_t tid = event.number(Field::tid); tid != 0) json_.member("tid", tid);
  if (const Thread* thread = reader_.thread_of(event)) json_.member("thread", thread->serial);
  json_.member("name", name);
  json_.member("cpu", event.number(Field::cpu));
  if (owner != KernelOwner::this_process) json_.member("cat", owner == KernelOwner::machine ? "machine" : "other_task");
}

void KernelDumper::write_stack(const CallStack& stack) {
  json_.values("stack", stack.functions);
  if (stack.cut_short) json_.member("cut_short", true);
}

void KernelDumper::write_call_stack(const Event& event) { write_stack(stacks_.of(event)); }

void KernelDumper::write_held_stack(const Recording* recording, std::uint32_t tid, std::string_view name) {
  if (const auto held = held_.extract({recording, tid, name})) write_stack(held.mapped());
}

void KernelDumper::write_kernel(const Event& event, const KernelEvent& kernel) {
  write_head("kernel", event, reader_.trace().name(event.name));
  json_.member("kernel_tid", kernel.kernel_tid);
  if (!kernel.comm.empty()) json_.member("comm", kernel.comm);
  if (!kernel.system_call.empty()) json_.member("syscall", kernel.system_call);
  if (kernel.result) {
    json_.member("result", kernel.result);
    json_.member("dur", kernel.duration);
  }
  json_.object("args", [&] { write_arguments(json_, kernel.args); });
  write_held_stack(event.recording, kernel.tid, reader_.trace().name(event.name));
}

void KernelDumper::write(const Event& event) {
  if (event.type == EventType::stack) {
    held_[{event.recording, event.number(Field::tid), reader_.trace().name(event.name)}] = stacks_.of(event);
    return;
  }
  if (event.type == EventType::sample) {
    json_.object([&] {
      write_head("sample", event, reader_.trace().name(event.name));
      json_.member("period", event.amount(Field::period));
      json_.member("exact", event.number(Field::exact) != 0);
      const CallStack& stack = stacks_.of(event);
      if (!stack.line->file.empty()) {
        json_.member("file", stack.line->file);
        json_.member("line", stack.line->line);
      }
      write_stack(stack);
    });
    return json_.end_line();
  }

  const KernelEvent& kernel = decoder_.decode(event);
  json_.object([&] { write_kernel(event, kernel); });
  json_.end_line();
  for (const DerivedValue& derived : kernel.derived) {
    json_.object([&] {
      write_head("counter", event, derived.counter->name);
      json_.member("class", derived.counter->kind);
      if (!derived.counter->unit.empty()) json_.member("unit", derived.counter->unit);
      write_value(json_.plain_key("value"), derived.value);
    });
    json_.end_line();
  }
}

void KernelDumper::write_scheduling(const Event& event) {
  if (event.thread == nullptr) return;
  if (event.type == EventType::switch_out) return write_held_stack(event.recording, event.thread->tid, "switch_out");
  const bool is_wake_up = event.type == EventType::wake_up;
  const std::uint32_t tid = event.number(is_wake_up ? Field::waker_tid : Field::next_tid);
  json_.member(is_wake_up ? "waker_tid" : "next_tid", tid != 0 ? std::optional(tid) : std::nullopt);
}

std::vector<std::string> KernelDumper::problems() const {
  std::vector<std::string> problems = stacks_.problems();
  for (std::string& problem : decoder_.problems()) problems.push_back(std::move(problem));
  return problems;
}

}  // namespace tacho
