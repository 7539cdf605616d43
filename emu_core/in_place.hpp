// An argument for emplace() that constructs the result of `make` directly in the container. This
// avoids copying a struct whose fields were just written, which stalls the processor.
#pragma once

#include <concepts>

namespace triode {

template <std::invocable Make>
struct InPlace {
  Make make;

  operator std::invoke_result_t<Make>() const { return make(); }
};

template <class Make>
InPlace(Make) -> InPlace<Make>;

}  // namespace triode
