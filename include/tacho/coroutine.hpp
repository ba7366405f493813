// Scopes that stay correct across co_await, on whichever thread the coroutine resumes.
//
//   Task serve(Socket socket) {
//     tacho::Coroutine self{"serve"};
//     TRACE_SCOPE("read request");
//     Request request = co_await self(socket.read());
//   }
#ifndef TACHO_COROUTINE_HPP
#define TACHO_COROUTINE_HPP

#include <tacho/tacho.hpp>

namespace tacho {
namespace detail {

template <class Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { static_cast<Awaitable&&>(awaitable).operator co_await(); }) {
    return static_cast<Awaitable&&>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(static_cast<Awaitable&&>(awaitable)); }) {
    return operator co_await(static_cast<Awaitable&&>(awaitable));
  } else {
    return static_cast<Awaitable&&>(awaitable);
  }
}

}  // namespace detail

// Makes the coroutine that declares it a fiber. Declare it before the first scope, and wrap everything that the
// coroutine awaits in its operator().
class Coroutine {
 public:
  Coroutine() { enter(); }
  // The name is a literal or tacho::dynamic(text).
  template <class Name>
  explicit Coroutine([[maybe_unused]] const Name& name) {
    TACHO_FIBER_ENTER(this, dynamic(name));
  }
  Coroutine(const Coroutine&) = delete;
  Coroutine& operator=(const Coroutine&) = delete;
  ~Coroutine() { TACHO_FIBER_LEAVE(); }

  // Await the result in the same expression, since it refers to `awaitable`.
  template <class Awaitable>
  [[nodiscard]] auto operator()(Awaitable&& awaitable) const {
    using Inner = decltype(detail::awaiter_of(static_cast<Awaitable&&>(awaitable)));
    return Awaiter<Inner>(*this, static_cast<Awaitable&&>(awaitable));
  }

 private:
  template <class Inner>
  class Awaiter {
   public:
    template <class Awaitable>
    Awaiter(const Coroutine& coroutine, Awaitable&& awaitable)
        : coroutine_(coroutine), inner_(detail::awaiter_of(static_cast<Awaitable&&>(awaitable))) {}
    Awaiter(const Awaiter&) = delete;
    Awaiter& operator=(const Awaiter&) = delete;
    // A coroutine that is destroyed while it is suspended, or whose await_suspend() throws, still ends its scopes.
    ~Awaiter() { come_back(); }

    bool await_ready() { return inner_.await_ready(); }
    // Another thread may resume the coroutine before the inner call returns, so the leave comes first.
    template <class Handle>
    auto await_suspend(Handle handle) {
      away_ = true;
      TACHO_FIBER_LEAVE();
      return inner_.await_suspend(handle);
    }
    decltype(auto) await_resume() {
      come_back();
      return inner_.await_resume();
    }

   private:
    void come_back() {
      if (away_) coroutine_.enter();
      away_ = false;
    }

    const Coroutine& coroutine_;
    Inner inner_;
    bool away_ = false;
  };

  void enter() const { TACHO_FIBER_ENTER(this); }
};

}  // namespace tacho

#endif
