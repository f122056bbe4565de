// Compiles only if torch_library.h describes this PyTorch.
#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>

namespace ours
{
#include "preload/context/torch_library.h"
}

using Callback = at::RecordFunctionCallback;
using Record = at::RecordFunction;

static_assert(offsetof(Record, sequence_nr_) == ours::RECORD_SEQUENCE);
static_assert(offsetof(Record, fwd_thread_id_) == ours::RECORD_FORWARD_THREAD);
static_assert(offsetof(Record, fn_) == ours::RECORD_NAME);
static_assert(sizeof(Record::fn_) == ours::RECORD_NAME_KIND + sizeof(void *) - ours::RECORD_NAME);

static_assert(int(at::RecordScope::FUNCTION) == ours::SCOPE_OPERATOR);
static_assert(int(at::RecordScope::BACKWARD_FUNCTION) == ours::SCOPE_BACKWARD);
static_assert(int(at::RecordScope::USER_SCOPE) == ours::SCOPE_USER);
static_assert(int(at::RecordScope::NUM_SCOPES) == ours::SCOPE_COUNT);

#define SAME_PLACE(theirs, own)                                                                    \
    static_assert(offsetof(Callback, theirs) == offsetof(ours::torch_callback, own))
SAME_PLACE(start_, start);
SAME_PLACE(end_, end);
SAME_PLACE(sampling_prob_, probability);
SAME_PLACE(scopes_, scopes);
SAME_PLACE(needs_inputs_, needs_inputs);
SAME_PLACE(needs_outputs_, needs_outputs);
SAME_PLACE(needs_ids_, needs_ids);
static_assert(sizeof(Callback) == sizeof(ours::torch_callback));
static_assert(std::is_trivially_copyable_v<Callback>); // or it would be passed by pointer

// A mangled name says nothing of what these return.
#define RETURNS(call, ...) static_assert(std::is_same_v<decltype(call), __VA_ARGS__>)
RETURNS(Callback::StartCallback()(std::declval<Record>()), std::unique_ptr<at::ObserverContext>);
RETURNS(Callback::EndCallback()(std::declval<Record>(), nullptr), void);
RETURNS(at::addGlobalCallback(std::declval<Callback>()), uint64_t);
RETURNS(std::declval<Record>().name(), const char *);
RETURNS(Record::currentThreadId(), uint64_t);
RETURNS(at::sequence_number::peek(), uint64_t);
RETURNS(c10::GradMode::is_enabled(), bool);
