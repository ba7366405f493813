// The range that `view` proposes for a trace that is too large for it.
#include "tests/tools/fixture.hpp"

namespace tacho::test {

TEST_CASE_METHOD(MadeTrace, "view proposes the whole of a long wait, although the chunks that touch it are full") {
  const Stream main = builder.thread(100);
  const Stream worker = builder.thread(101);
  const auto play_frames = [&](Nanos from) {
    for (Nanos frame = 0; frame < 5000; ++frame) builder.add(main, from + frame * kMicrosecond, {"frame", "main"});
  };
  play_frames(kMicrosecond);
  builder.add(worker, 100 * kMillisecond, {"instant", "tick"});
  builder.cut_chunk();
  builder.add(worker, 200 * kMillisecond, {"instant", "tick"});
  play_frames(705 * kMillisecond);

  const std::string remarks = tacho("view", {"--no-open", "--max-size", "40k"}).err;
  INFO(remarks);
  CHECK(contains(remarks, "--from 0.004"));
  CHECK(contains(remarks, "--to 0.705"));
}

}  // namespace tacho::test
