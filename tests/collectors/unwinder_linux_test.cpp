#include "collectors/unwind/unwinder.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "tests/collectors/unwound_code.hpp"
#include "tests/support/catch.hpp"

namespace tacho {
namespace {

using Addresses = std::vector<std::uint64_t>;

struct Subject {
  UnwoundStack unwind(const Registers& registers) {
    return unwinder->unwind(registers, Bytes(room).first(OwnMemory().read(registers.stack_pointer, room)), 1);
  }

  Mapped<Findings> findings = Mapped<Findings>::make();
  Mapped<Unwinder> unwinder = Mapped<Unwinder>::make(*findings, CollectorThread{});
  std::vector<std::uint8_t> room = std::vector<std::uint8_t>(256 << 10);
};

Addresses addresses_of(const UnwoundStack& stack) {
  Addresses addresses;
  for (ByteReader in(stack.addresses); in.left() > 0;) addresses.push_back(in.fixed<std::uint64_t>());
  return addresses;
}

// A thread that is blocked in read(), at the bottom of one shape of stack.
class BlockedThread {
 public:
  explicit BlockedThread(const test::StackShape& shape) {
    REQUIRE(pipe(pipe_.data()) == 0);
    bottom_.descriptor = pipe_[0];
    thread_ = std::thread([&] { shape.run(bottom_); });
    while (bottom_.tid == 0 || !read_registers()) std::this_thread::yield();
    const std::lock_guard held(bottom_.lock);
    callers_ = bottom_.callers;
  }
  BlockedThread(const BlockedThread&) = delete;
  BlockedThread& operator=(const BlockedThread&) = delete;
  ~BlockedThread() {
    close(pipe_[1]);
    thread_.join();
    close(pipe_[0]);
  }

  // Only the two that the kernel tells.
  [[nodiscard]] const Registers& registers() const { return registers_; }
  // What the compiler's own unwinder found in the thread.
  [[nodiscard]] const Addresses& callers() const { return callers_; }

 private:
  bool read_registers() {
    std::ifstream file("/proc/self/task/" + std::to_string(bottom_.tid) + "/syscall");
    const std::vector<std::string> words{std::istream_iterator<std::string>(file), {}};
    if (words.size() != 9 || std::stoull(words[1], nullptr, 16) != static_cast<std::uint64_t>(pipe_[0])) return false;
    registers_ = {std::stoull(words[8], nullptr, 16), std::stoull(words[7], nullptr, 16)};
    return true;
  }

  std::array<int, 2> pipe_{};
  test::StackBottom bottom_;
  Addresses callers_;
  Registers registers_;
  std::thread thread_;
};

void check_callers(const UnwoundStack& stack, const Addresses& callers) {
  const Addresses found = addresses_of(stack);
  CHECK(stack.whole);
  REQUIRE(found.size() > callers.size());
  CHECK(Addresses(found.end() - static_cast<std::ptrdiff_t>(callers.size()), found.end()) == callers);
  // read(), what the C library and a sanitizer wrap it in, and the function that called it
  CHECK(found.size() <= callers.size() + 5);
}

std::size_t open_descriptors() {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}));
}

#if defined(__x86_64__)

TEST_CASE("The unwinder finds the same callers as the compiler's, from a blocked thread's two registers") {
  Subject subject;
  for (const auto shapes : {test::shapes_with_frame_pointers(), test::shapes_without_frame_pointers()}) {
    for (const test::StackShape& shape : shapes) {
      INFO(shape.name);
      const BlockedThread thread(shape);
      check_callers(subject.unwind(thread.registers()), thread.callers());
    }
  }
}

TEST_CASE("The unwinder lists modules only once it has a stack, and leaves no descriptor open") {
  const BlockedThread thread(test::shapes_without_frame_pointers()[0]);
  const std::size_t descriptors = open_descriptors();
  Subject subject;
  CHECK(subject.findings->records().empty());
  subject.unwind(thread.registers());
  const std::string records(as_text(subject.findings->records()));
  CHECK(records.find("libc.so") != std::string::npos);
  CHECK(records.find("[vdso]") == std::string::npos);
  subject.unwind(thread.registers());
  CHECK(subject.findings->records().size() == records.size());
  CHECK(open_descriptors() == descriptors);
}

#endif

TEST_CASE("A stack that is cut short or garbage is not called whole") {
  const BlockedThread thread(test::shapes_without_frame_pointers()[0]);
  Subject subject;
  const Addresses real = addresses_of(subject.unwind(thread.registers()));
  CHECK_FALSE(subject.unwinder->unwind(thread.registers(), Bytes(subject.room).first(16), 1).whole);

  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    // Random words, pointers into the stack, and addresses in real code other than the thread's start
    Addresses words(256);
    for (std::uint64_t& word : words) {
      const std::array choices = {random(), thread.registers().stack_pointer + random() % 2048,
                                  real[0] + random() % 64};
      word = choices[random() % choices.size()];
    }
    const Registers registers{words[0], thread.registers().stack_pointer, words[1], words[2]};
    const UnwoundStack stack =
        subject.unwinder->unwind(registers, {reinterpret_cast<std::uint8_t*>(words.data()), 8 * words.size()}, 1);
    CHECK_FALSE(stack.whole);
    CHECK(addresses_of(stack).at(0) == words[0]);
  }
}

TEST_CASE("Damaged call frame information gives no rule, or one within its function") {
  // A CIE and an FDE as GCC writes them for x86-64, for "push rbp; mov rbp, rsp; ...; pop rbp; ret"
  const std::vector<std::uint8_t> cie = {20, 0,    0,  0, 0,    0,  0, 0, 1,    'z', 'R', 0,
                                         1,  0x78, 16, 1, 0x1b, 12, 7, 8, 0x90, 1,   0,   0};
  const std::vector<std::uint8_t> fde = {28, 0,    0,  0,  28,   0, 0,    0,  0xe0, 0,    0,  0, 32, 0, 0, 0,
                                         0,  0x41, 14, 16, 0x86, 2, 0x43, 13, 6,    0x5b, 12, 7, 8,  0, 0, 0};
  const std::optional<FrameRule> intact = frame_rule_at(0x110, {0, cie}, {24, fde});
  REQUIRE(intact);
  CHECK(intact->function_begin == 0x100);
  CHECK(intact->cfa.offset == 16);
  CHECK_FALSE(frame_rule_at(0x120, {0, cie}, {24, fde}));

  std::mt19937 random(1);
  for (int round = 0; round < 100'000; ++round) {
    std::array entries = {cie, fde};
    for (int change = 0; change < 3; ++change) {
      std::vector<std::uint8_t>& entry = entries[random() % 2];
      entry[random() % entry.size()] = static_cast<std::uint8_t>(random() % (change == 0 ? 256 : 24));
    }
    const std::optional<FrameRule> rule = frame_rule_at(0x110, {0, entries[0]}, {24, entries[1]});
    if (rule && (rule->function_begin > 0x110 || rule->function_end <= 0x110)) FAIL("round " << round);
  }
}

TEST_CASE("A chain of frame pointers is cut where it leaves code for the program's data") {
  const auto code = reinterpret_cast<std::uint64_t>(__builtin_return_address(0));
  const std::array<std::uint64_t, 4> chain = {code, code, 0x7465726365732061, code};
  const Bytes addresses(reinterpret_cast<const std::uint8_t*>(chain.data()), sizeof chain);
  const Subject subject;
  CHECK(subject.unwinder->leading_code_addresses(addresses).size() == 2 * sizeof code);
}

TEST_CASE("A process that is not dumpable reads its own memory up to the first bad page") {
  const Mapping pages = Mapping::anonymous(3 * page_size(), Mapping::Children::get_copy);
  pages.data()[page_size()] = 7;
  const pid_t child = fork();
  if (child == 0) {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) _exit(2);
    prctl(PR_SET_DUMPABLE, 0);
    forbid_access(pages.bytes().last(page_size()));
    std::vector<std::uint8_t> copy(3 * page_size());
    const std::size_t size = OwnMemory().read(reinterpret_cast<std::uint64_t>(pages.data()) + 1, copy);
    _exit(size == 2 * page_size() - 1 && copy[page_size() - 1] == 7 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace tacho
