#pragma once

#include <concepts>

namespace triode {

// For emplace(): what `make` returns is built where it will stay. To copy a record whose fields
// were just written stalls the processor.
template <std::invocable Make>
struct InPlace {
  Make make;

  operator std::invoke_result_t<Make>() const { return make(); }
};

template <class Make>
InPlace(Make) -> InPlace<Make>;

}  // namespace triode
