// The mark that a user's library bears, by which the loader knows that it was built for this
// Triode. The macros that export a program, a policy or an app put it there.
#pragma once

#include <version>

#include "triode/interface_version.hpp"

// Each of these standard libraries has its own ABI, so a library must use the same one as Triode.
#ifdef _LIBCPP_VERSION
#define TRIODE_STANDARD_LIBRARY "libc++"
#elif defined(_GLIBCXX_DEBUG) || !_GLIBCXX_USE_CXX11_ABI
#define TRIODE_STANDARD_LIBRARY "libstdc++ in its debug or old ABI"
#else
#define TRIODE_STANDARD_LIBRARY "libstdc++"
#endif

// The loader finds the stamp in the file, before it runs any of the file's code.
#define TRIODE_STAMP_MARK "@(#)a program for Triode "
#define TRIODE_BUILD TRIODE_INTERFACE_VERSION " with " TRIODE_STANDARD_LIBRARY
