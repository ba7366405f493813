// The cgroup's files are made up here, in the layouts of containers and kernels. tests/kernel has real quotas.
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "collectors/stats/throttling_collector.hpp"
#include "platform/clock.hpp"
#include "platform/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"

namespace tacho::test {
namespace {

constexpr Nanos kMs = kMillisecond;

class MadeCgroups {
 public:
  void mount(const std::string& root, const std::string& escaped_point, const std::string& system) {
    mounts_ += "36 27 0:32 " + root + " " + dir / escaped_point + " rw shared:4 - " + system + "\n";
    write_file(dir / "mountinfo", mounts_);
  }
  void put(const std::string& cgroup, const std::string& file, const std::string& text) const {
    std::filesystem::create_directories(dir / cgroup);
    write_file(dir / cgroup + "/cgroup.procs", "");
    write_file(dir / cgroup + "/" + file, text + "\n");
  }
  void move_to(const std::string& lines) const { write_file(dir / "cgroup", lines + "\n"); }

  // These are of version 2, in which every cgroup but the root has a type.
  void limit(const std::string& cgroup, const std::string& quota) const {
    put(cgroup, "cgroup.type", "domain");
    put(cgroup, "cpu.max", quota + " 100000");
  }
  void throttle(const std::string& cgroup, int milliseconds, int periods = 1) const {
    put(cgroup, "cpu.stat",
        "usage_usec 9\nnr_throttled " + std::to_string(periods) + "\nthrottled_usec " +
            std::to_string(milliseconds * 1000));
  }
  void make_host() {
    mount("/", "v2", "cgroup2 cgroup2 rw");
    limit("v2/pod", "max");
    limit("v2/pod/app", "max");
    move_to("0::/pod/app");
  }

  TempDir dir;

 private:
  std::string mounts_;
};

struct Values final : EventSink {
  static constexpr SiteId kTime = kFirstSite;

  SiteId site(const SiteDescription& site) override { return site.name == "cgroup_throttled" ? kTime : kTime + 1; }
  void add(SiteId /*site*/, Nanos /*time*/, std::initializer_list<Word> /*values*/) override {}
  void add_named(SiteId /*site*/, Nanos /*time*/, std::string_view /*name*/,
                 std::initializer_list<Word> /*values*/) override {}
  std::size_t open_batch(std::size_t wanted) override { return wanted; }
  void close_batch(bool /*has_changes*/) override {}
  void add_record(const Record& record) override {
    ++count;
    if (record.site == kTime) total += *record.numbers.begin();
  }
  void add_lost(Nanos /*time*/, std::uint64_t /*count*/) override {}

  std::size_t count = 0;
  std::uint64_t total = 0;
};

}  // namespace

TEST_CASE_METHOD(MadeCgroups, "cgroup: nested quotas are all watched, and not added up") {
  make_host();
  limit("v2/pod", "50000");
  limit("v2/pod/app", "200000");
  throttle("v2/pod", 900, 9);
  CpuCgroup cgroup(dir.path());
  CHECK(cgroup.blind_spot().empty());
  CHECK(cgroup.quota().value_or(CpuCgroup::Quota()).runtime == 50 * kMs);
  CHECK(cgroup.take_throttling().nanoseconds == 0);

  throttle("v2/pod", 940, 10);
  CHECK(cgroup.take_throttling().nanoseconds == 40 * kMs);
  throttle("v2/pod", 970, 11);
  throttle("v2/pod/app", 35);
  const CpuCgroup::Throttling both = cgroup.take_throttling();
  CHECK(both.nanoseconds == 35 * kMs);
  CHECK(both.periods == 1);
}

TEST_CASE_METHOD(MadeCgroups, "cgroup: a quota that comes and goes, and a move to another cgroup, are followed") {
  make_host();
  CpuCgroup cgroup(dir.path());
  CHECK(!cgroup.quota());
  limit("v2/pod/app", "10000");
  throttle("v2/pod/app", 20);
  cgroup.refresh();
  CHECK(cgroup.take_throttling().nanoseconds == 20 * kMs);

  throttle("v2/pod/app", 50);
  limit("v2/pod/app", "max");
  cgroup.refresh();
  CHECK(!cgroup.quota());
  CHECK(cgroup.take_throttling().nanoseconds == 30 * kMs);

  limit("v2/other", "10000");
  throttle("v2/other", 700);
  move_to("0::/other");
  cgroup.refresh();
  throttle("v2/other", 705);
  CHECK(cgroup.take_throttling().nanoseconds == 5 * kMs);
}

TEST_CASE_METHOD(MadeCgroups, "cgroup: version 1 is found in a container that is given only its own part") {
  mount("/", "unified", "cgroup2 cgroup2 rw");
  mount("/", "overlay", "overlay overlay lowerdir=" + std::string(20'000, 'x'));
  mount("/docker/a\\134x2d1", "cpuset", "cgroup cgroup rw,cpuset");
  mount("/docker/a", "other", "cgroup cgroup rw,cpu,cpuacct");
  mount("/docker/a\\134x2d1", "my\\040cpu", "cgroup cgroup rw,cpu,cpuacct");
  move_to("5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/a\\x2d1/worker\n0::/");
  put("my cpu", "cpu.cfs_quota_us", "-1");
  put("my cpu/worker", "cpu.cfs_quota_us", "25000");
  put("my cpu/worker", "cpu.cfs_period_us", "50000");
  CpuCgroup cgroup(dir.path());
  CHECK(cgroup.quota().value_or(CpuCgroup::Quota()).period == 50 * kMs);
  put("my cpu/worker", "cpu.stat", "nr_periods 4\nnr_throttled 2\nthrottled_time 1234");
  CHECK(cgroup.take_throttling().nanoseconds == 1234);
}

TEST_CASE_METHOD(MadeCgroups, "cgroup: a quota above the namespace's root is seen only through cpu.stat.local") {
  mount("/", "v2", "cgroup2 cgroup2 rw");
  limit("v2", "max");
  limit("v2/init", "max");
  move_to("0::/init");
  CHECK(CpuCgroup(dir.path()).blind_spot().find("hidden") != std::string_view::npos);

  put("v2/init", "cpu.stat.local", "");
  put("v2", "cpu.stat.local", "throttled_usec 1000");
  CpuCgroup cgroup(dir.path());
  CHECK(cgroup.blind_spot().empty());
  put("v2", "cpu.stat.local", "throttled_usec 61000");
  CHECK(cgroup.take_throttling().nanoseconds == 60 * kMs);
}

TEST_CASE_METHOD(MadeCgroups, "cgroup: a mount of another namespace is not mistaken for the process's cgroup") {
  const bool mount_is_outside = GENERATE(true, false);
  mount(mount_is_outside ? "/../.." : "/", "v2", "cgroup2 cgroup2 rw");
  move_to(mount_is_outside ? "0::/" : "0::/../v2");
  limit("v2", "10000");
  const CpuCgroup cgroup(dir.path());
  CHECK(!cgroup.quota());
  CHECK(!cgroup.blind_spot().empty());
}

TEST_CASE_METHOD(MadeCgroups, "throttling: nothing is written before it happens, and an idle process is not woken") {
  make_host();
  const bool has_quota = GENERATE(true, false);
  if (has_quota) limit("v2/pod", "50000");
  Values values;
  const auto findings = Mapped<Findings>::make();
  ThrottlingCollector collector(values, *findings, {.is_ours = true}, false, dir.path());
  const auto wakes_soon = [&] {
    const Nanos next = collector.collect(true);
    return next - monotonic_now() < 100 * kMs;
  };

  std::thread([] {
    while (thread_cpu_time() < 5 * kMs) {
    }
  }).join();
  CHECK(wakes_soon() == has_quota);
  CHECK(values.count == 0);

  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  throttle("v2/pod", 30);
  CHECK(!wakes_soon());
  CHECK(values.total == (has_quota ? 30 * kMs : 0));
}

TEST_CASE("throttling: it is placed in the part of a reading's interval that it must have touched") {
  struct Case {
    const char* what;
    ReadingInterval interval;
    CpuCgroup::Throttling throttling;
    Nanos from;
    Nanos to;
  };
  const Case each = GENERATE(values<Case>({
      {"longer than the interval", {100 * kMs, 110 * kMs, 110 * kMs, 5 * kMs}, {60 * kMs, 1}, 100 * kMs, 100 * kMs},
      {"shorter than it", {100 * kMs, 110 * kMs, 110 * kMs, 6 * kMs}, {4 * kMs, 1}, 100 * kMs, 106 * kMs},
      {"eight threads for 5 ms", {100 * kMs, 110 * kMs, 110 * kMs, 40 * kMs}, {40 * kMs, 1}, 100 * kMs, 105 * kMs},
      {"the writer was stopped", {100 * kMs, 110 * kMs, 170 * kMs, 5 * kMs}, {125 * kMs, 1}, 120 * kMs, 150 * kMs},
      {"and then met a busy CPU", {100 * kMs, 110 * kMs, 200 * kMs, 5 * kMs}, {55 * kMs, 1}, 120 * kMs, 155 * kMs},
      {"it only met a busy CPU", {100 * kMs, 110 * kMs, 140 * kMs, 5 * kMs}, {4 * kMs, 1}, 100 * kMs, 136 * kMs},
      {"the writer slept", {100 * kMs, 0, 200 * kMs, 50 * kMs}, {400 * kMs, 1}, 100 * kMs, 200 * kMs},
      {"several periods", {100 * kMs, 110 * kMs, 400 * kMs, 50 * kMs}, {200 * kMs, 3}, 100 * kMs, 400 * kMs},
  }));
  INFO(each.what);
  CHECK(each.interval.locate(each.throttling).from == each.from);
  CHECK(each.interval.locate(each.throttling).to == each.to);
}

}  // namespace tacho::test
