// For the Python package. It hands each stream over in a capsule, whose destructor cannot be Python code: that may run
// while an exception is being raised, or the interpreter is ending.
#include <tacho/analysis.h>

#include <atomic>

namespace {

using CapsuleGetPointer = void* (*)(void* capsule, const char* name);
std::atomic<CapsuleGetPointer> capsule_get_pointer;

}  // namespace

// The argument is the interpreter's PyCapsule_GetPointer, so that this library need not link any.
extern "C" TACHO_ANALYSIS_API ArrowArrayStream* tacho_python_new_stream(CapsuleGetPointer get_pointer) {
  capsule_get_pointer = get_pointer;
  return new ArrowArrayStream{};
}

extern "C" TACHO_ANALYSIS_API void tacho_python_free_capsule(void* capsule) {
  auto* stream = static_cast<ArrowArrayStream*>(capsule_get_pointer.load()(capsule, "arrow_array_stream"));
  if (stream != nullptr && stream->release != nullptr) stream->release(stream);
  delete stream;
}
