// A coroutine that yields values one by one, as C++23's std::generator does.
#pragma once

#include <coroutine>
#include <optional>
#include <utility>

#include "triode/emu_core/pinned.hpp"

namespace triode {

template <class T>
class Generator : Pinned {
 public:
  // NOLINTBEGIN(readability-identifier-naming,readability-convert-member-functions-to-static): the
  // language calls these
  struct promise_type {
    Generator get_return_object() { return Generator{*this}; }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(T value) {
      yielded = std::move(value);
      return {};
    }
    void return_void() {}
    [[noreturn]] void unhandled_exception() { throw; }

    std::optional<T> yielded;
  };
  // NOLINTEND(readability-identifier-naming,readability-convert-member-functions-to-static)

  ~Generator() { handle_.destroy(); }

  // Runs to the next value. Nothing, once the coroutine has ended.
  std::optional<T> next() {
    if (!handle_.done()) handle_.resume();
    return std::exchange(handle_.promise().yielded, std::nullopt);
  }

 private:
  explicit Generator(promise_type& promise) : handle_{decltype(handle_)::from_promise(promise)} {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace triode
