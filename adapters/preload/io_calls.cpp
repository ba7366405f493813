// Wrappers of the calls that wait for a file, a socket, a child or a time.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "adapters/preload/long_calls.hpp"
#include "adapters/preload/wakers.hpp"

namespace tacho::preload {
namespace {

// Copying this much may take long without any sleep.
constexpr Word kLargeTransfer = 1 << 20;

bool never_blocks(int descriptor) {
  const long flags = syscall(SYS_fcntl, descriptor, F_GETFL);
  if (flags < 0 || (flags & O_NONBLOCK) == 0) return flags < 0;
  // A regular file waits for its disk even with O_NONBLOCK. Only a file can seek.
  return syscall(SYS_lseek, descriptor, 0L, SEEK_CUR) < 0;
}

bool on_descriptor(const Call& call, Word /*result*/, tacho_wait& wait) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the int is the low half of its word");
  wait.descriptor = reinterpret_cast<const int*>(call.arguments.data());
  return may_have_slept() && !never_blocks(call.integer(0));
}

bool on_transfer(const Call& call, Word result, tacho_wait& wait) {
  return on_descriptor(call, result, wait) || result >= kLargeTransfer;
}

bool on_read(const Call& call, Word result, tacho_wait& wait) {
  if (!on_transfer(call, result, wait)) return false;
  if (result > 0) wait.waker = last_writer_of(call.integer(0), wait.begin);
  return true;
}

template <std::size_t kIndex>
bool on_path(const Call& call, Word result, tacho_wait& wait) {
  // After these errors the path may be unreadable or unterminated, so it is not read.
  const bool is_readable =
      (result != 0 && static_cast<int>(result) != -1) || (errno != EFAULT && errno != ENAMETOOLONG && errno != EINVAL);
  wait.object = "file";
  wait.object_name = is_readable ? call.pointer<const char>(kIndex) : nullptr;
  return may_have_slept();
}

// The descriptor is gone by now.
bool on_close(const Call& /*call*/, Word /*result*/, tacho_wait& /*wait*/) { return may_have_slept(); }

bool on_child(const Call& /*call*/, Word result, tacho_wait& wait) {
  wait.object = "child";
  wait.object_id = static_cast<std::uint64_t>(std::max(static_cast<int>(result), 0));
  return static_cast<int>(result) != 0 && may_have_slept();
}

bool on_command(const Call& /*call*/, Word /*result*/, tacho_wait& wait) {
  wait.object = "child";
  return true;
}

// A name lookup makes its system calls inside the C library, where no wrapper sees them.
bool on_lookup(const Call& /*call*/, Word /*result*/, tacho_wait& /*wait*/) { return may_have_slept(); }

[[gnu::always_inline]] inline Word write_descriptor(const Call& call) {
  if (!times_calls()) return call();
  const std::int64_t begin = tacho_now();
  note_write(call.integer(0), begin);
  return timed<on_transfer>(call, begin);
}

// A stream's own system calls are made inside the C library. A call that its buffer can serve is not timed.
template <std::size_t kStream>
bool on_stream(const Call& call, Word /*result*/, tacho_wait& wait) {
  const FILE* stream = call.pointer<FILE>(kStream);
  if (stream != nullptr) wait.descriptor = &stream->_fileno;
  return may_have_slept() && (stream == nullptr || !never_blocks(stream->_fileno));
}

template <std::size_t kStream>
[[gnu::always_inline]] inline Word read_stream(const Call& call, Word bytes) {
  const FILE& stream = *call.pointer<FILE>(kStream);
  return peek(stream._IO_read_end) - peek(stream._IO_read_ptr) >= bytes ? call() : timed<on_stream<kStream>>(call);
}

// The size and the count of the items are the two arguments before the stream. With no bytes, that may be null.
template <std::size_t kStream>
[[gnu::always_inline]] inline Word read_items(const Call& call) {
  const Word bytes = call.product(kStream - 2, kStream - 1);
  return bytes == 0 ? call() : read_stream<kStream>(call, bytes);
}

template <std::size_t kStream>
[[gnu::always_inline]] inline Word read_line(const Call& call) {
  return read_stream<kStream>(call, 1);
}

[[gnu::always_inline]] inline Word write_items(const Call& call) {
  const Word bytes = call.product(1, 2);
  const FILE* stream = call.pointer<FILE>(3);
  if (bytes == 0 || peek(stream->_IO_write_end) - peek(stream->_IO_write_ptr) >= bytes) return call();
  return timed<on_stream<3>>(call);
}

}  // namespace

// The names with "__" are those that _FORTIFY_SOURCE calls.
TACHO_WRAP(read, timed<on_read>)
TACHO_WRAP(__read_chk, timed<on_read>)
TACHO_WRAP(readv, timed<on_read>)
TACHO_WRAP(write, write_descriptor)
TACHO_WRAP(writev, write_descriptor)
TACHO_WRAP(pread, timed<on_transfer>)
TACHO_WRAP(pread64, timed<on_transfer>)
TACHO_WRAP(__pread_chk, timed<on_transfer>)
TACHO_WRAP(__pread64_chk, timed<on_transfer>)
TACHO_WRAP(preadv, timed<on_transfer>)
TACHO_WRAP(preadv64, timed<on_transfer>)
TACHO_WRAP(pwrite, timed<on_transfer>)
TACHO_WRAP(pwrite64, timed<on_transfer>)
TACHO_WRAP(pwritev, timed<on_transfer>)
TACHO_WRAP(pwritev64, timed<on_transfer>)
TACHO_WRAP(sendfile, timed<on_transfer>)
TACHO_WRAP(sendfile64, timed<on_transfer>)
TACHO_WRAP(recv, timed<on_transfer>)
TACHO_WRAP(__recv_chk, timed<on_transfer>)
TACHO_WRAP(recvfrom, timed<on_transfer>)
TACHO_WRAP(__recvfrom_chk, timed<on_transfer>)
TACHO_WRAP(recvmsg, timed<on_transfer>)
TACHO_WRAP(send, timed<on_transfer>)
TACHO_WRAP(sendto, timed<on_transfer>)
TACHO_WRAP(sendmsg, timed<on_transfer>)

TACHO_WRAP(recvmmsg, timed<on_descriptor>)
TACHO_WRAP(sendmmsg, timed<on_descriptor>)
TACHO_WRAP(accept, timed<on_descriptor>)
TACHO_WRAP(accept4, timed<on_descriptor>)
TACHO_WRAP(connect, timed<on_descriptor>)
TACHO_WRAP(fsync, timed<on_descriptor>)
TACHO_WRAP(fdatasync, timed<on_descriptor>)
TACHO_WRAP(sync_file_range, timed<on_descriptor>)
TACHO_WRAP(ftruncate, timed<on_descriptor>)
TACHO_WRAP(ftruncate64, timed<on_descriptor>)
TACHO_WRAP(posix_fallocate, timed<on_descriptor>)
TACHO_WRAP(posix_fallocate64, timed<on_descriptor>)
TACHO_WRAP(flock, timed<on_descriptor>)
TACHO_WRAP(close, timed<on_close>)

TACHO_WRAP(open, timed<on_path<0>>)
TACHO_WRAP(open64, timed<on_path<0>>)
TACHO_WRAP(__open_2, timed<on_path<0>>)
TACHO_WRAP(__open64_2, timed<on_path<0>>)
TACHO_WRAP(rename, timed<on_path<0>>)
TACHO_WRAP(unlink, timed<on_path<0>>)
TACHO_WRAP(openat, timed<on_path<1>>)
TACHO_WRAP(openat64, timed<on_path<1>>)
TACHO_WRAP(__openat_2, timed<on_path<1>>)
TACHO_WRAP(__openat64_2, timed<on_path<1>>)

TACHO_WRAP(fopen, timed<on_path<0>>)
TACHO_WRAP(fopen64, timed<on_path<0>>)
TACHO_WRAP(fread, read_items<3>)
TACHO_WRAP(__fread_chk, read_items<4>)
TACHO_WRAP(fgets, read_line<2>)
TACHO_WRAP(__fgets_chk, read_line<3>)
TACHO_WRAP(fwrite, write_items)
TACHO_WRAP(fflush, timed<on_stream<0>>)

TACHO_WRAP(sleep, timed<on_sleep>)
TACHO_WRAP(usleep, timed<on_sleep>)
TACHO_WRAP(nanosleep, timed<on_sleep>)
TACHO_WRAP(clock_nanosleep, timed<on_sleep>)

TACHO_WRAP(wait, timed<on_child>)
TACHO_WRAP(waitpid, timed<on_child>)
TACHO_WRAP(wait4, timed<on_child>)
TACHO_WRAP(system, timed<on_command>)
TACHO_WRAP(getaddrinfo, timed<on_lookup>)

}  // namespace tacho::preload
