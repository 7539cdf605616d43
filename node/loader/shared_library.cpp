#include "triode/node/loader/shared_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "triode/node/loader/build_cache.hpp"
#include "triode/node/loader/library_file.hpp"
#include "triode/packet_threads/engine/thread_context.hpp"
#include "triode/platform/formats/option_reader.hpp"

namespace triode {

void SharedLibrary::Unload::operator()(void* handle) const { ::dlclose(handle); }

SharedLibrary::SharedLibrary(std::filesystem::path path) : path_{std::move(path)} {
  const std::filesystem::path file = is_source(path_) ? CachedBuild::of(path_).library : path_;
  require_loadable_program(file, path_.string());
  // With no folder in the name, the linker would search the system's.
  handle_.reset(::dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL));
  if (!handle_) {
    const char* cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one a thread
    throw InputError{fmt::format("cannot load the program: {}", cause)};
  }
}

void SharedLibrary::refuse(std::string_view problem) const {
  throw InputError{fmt::format("{}: {}", path_.string(), problem)};
}

void* SharedLibrary::symbol(const char* name) const { return ::dlsym(handle_.get(), name); }

void SharedLibrary::start_with(const Settings& options,
                               const std::function<void(const Options&)>& construct) const {
  const OptionReader reader{options};
  try {
    construct(reader.options());
  } catch (const InputError&) {
    throw;
  } catch (...) {
    // The exception's own code lies in the library, which will be gone before anyone reads it.
    throw InputError{fmt::format("{} cannot start: {}", path_.string(),
                                 ThreadFault::of_current_exception().cause)};
  }
  reader.refuse_unread_keys();
}

}  // namespace triode
