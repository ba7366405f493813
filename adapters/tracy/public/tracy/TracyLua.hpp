// Tracy's functions for Lua 5.1 to 5.4 and LuaJIT, recorded by Tacho. Include Lua's own headers first.
#ifndef TACHO_TRACY_LUA_HPP
#define TACHO_TRACY_LUA_HPP
#ifdef __GNUC__
#pragma GCC system_header
#endif

#include <client/TachoTracyFunctions.h>

#include <string>
#include <vector>

namespace tracy {
namespace lua {

#ifdef TACHO_TRACY_ENABLED
inline tacho_text text_at(lua_State* state, int index) {
  tacho_text text = {nullptr, 0};
  text.data = lua_tolstring(state, index, &text.size);
  return text;
}

// `frame` has the fields of "Sn". A function that has no name is named after its place, such as "ai.lua:40".
inline std::string function_name(const lua_Debug& frame) {
  return frame.name != nullptr ? frame.name : std::string(frame.short_src) + ':' + std::to_string(frame.linedefined);
}

inline void begin_in(const lua_Debug& frame, int line, tacho_text name) {
  const std::string function = function_name(frame);
  const char* file = frame.source[0] == '@' ? frame.source + 1 : frame.short_src;
  tacho_tracy_begin_transient(name, {function.data(), function.size()}, {file, strlen(file)},
                              line > 0 ? static_cast<uint32_t>(line) : 0, nullptr);
}

inline void record_lua_stack(lua_State* state, int depth) {
  std::string stack;
  lua_Debug frame;
  for (int level = 1; level <= depth && lua_getstack(state, level, &frame) != 0; ++level) {
    lua_getinfo(state, "Snl", &frame);
    if (level > 1) stack += '\n';
    stack += function_name(frame) + " (" + frame.short_src + ':' + std::to_string(frame.currentline) + ')';
  }
  tacho_tracy_script_stack(stack.data(), stack.size());
}

inline int begin(lua_State* state, tacho_text name, int depth) {
  if (!tacho_detail_on()) return 0;
  lua_Debug caller;
  if (lua_getstack(state, 1, &caller) == 0) lua_getstack(state, 0, &caller);
  lua_getinfo(state, "Snl", &caller);
  if (depth > 0) tacho_detail_stack(TACHO_CAST(uint32_t, depth), TACHO_NULL);
  tacho_tracy_push_zone();
  begin_in(caller, caller.currentline, name);
  if (depth > 0) record_lua_stack(state, depth);
  return 0;
}

inline int zone_begin(lua_State* state) { return begin(state, {nullptr, 0}, TACHO_TRACY_DEPTH(TRACY_CALLSTACK)); }
inline int zone_begin_n(lua_State* state) {
  return begin(state, text_at(state, 1), TACHO_TRACY_DEPTH(TRACY_CALLSTACK));
}
inline int zone_begin_s(lua_State* state) {
  return begin(state, {nullptr, 0}, TACHO_TRACY_DEPTH(lua_tointeger(state, 1)));
}
inline int zone_begin_ns(lua_State* state) {
  return begin(state, text_at(state, 1), TACHO_TRACY_DEPTH(lua_tointeger(state, 2)));
}
inline int zone_end(lua_State* /*state*/) {
  ___tracy_emit_zone_end(tacho_tracy_innermost_zone());
  return 0;
}
inline int zone_text(lua_State* state) {
  const tacho_text text = text_at(state, 1);
  ___tracy_emit_zone_text(tacho_tracy_innermost_zone(), text.data, text.size);
  return 0;
}
inline int zone_name(lua_State* state) {
  const tacho_text name = text_at(state, 1);
  ___tracy_emit_zone_name(tacho_tracy_innermost_zone(), name.data, name.size);
  return 0;
}
inline int message(lua_State* state) {
  const tacho_text text = text_at(state, 1);
  ___tracy_emit_message(text.data, text.size, 0);
  return 0;
}
inline int section_enter(lua_State* state) {
  const char* text = text_at(state, 1).data;
  lua_pushinteger(state, tacho_tracy_section_enter(static_cast<uint16_t>(lua_tointeger(state, 2)), "%s",
                                                   text != nullptr ? text : ""));
  return 1;
}
inline int section_leave(lua_State* state) {
  tacho_tracy_section_leave(static_cast<uint32_t>(lua_tointeger(state, 1)));
  return 0;
}

// A call for which LuaHook has begun a zone.
struct HookedCall {
  const lua_State* state;
  const void* function;
};

inline void follow_call(lua_State* state, lua_Debug* frame) {
  static thread_local std::vector<HookedCall> calls;
  const auto end_down_to = [](size_t count) {
    for (; calls.size() > count; calls.pop_back()) ___tracy_emit_zone_end(tacho_tracy_innermost_zone());
  };
  const bool is_call = frame->event == LUA_HOOKCALL;
  const bool is_return = frame->event == LUA_HOOKRET;
  if (frame->event == LUA_HOOKLINE || frame->event == LUA_HOOKCOUNT) return;
  // The one other event is a tail call, or in Lua 5.1 the return from one. Either ends the caller.
  if (!is_call && !is_return && !calls.empty() && calls.back().state == state) end_down_to(calls.size() - 1);
#ifndef LUA_HOOKTAILCALL
  if (!is_call && !is_return) return;
#endif

  lua_getinfo(state, "Snf", frame);
  const HookedCall call = {state, lua_topointer(state, -1)};
  lua_pop(state, 1);
  if (!is_return) {
    calls.push_back(call);
    tacho_tracy_push_zone();
    return begin_in(*frame, frame->linedefined, {nullptr, 0});
  }
  // An error or a yield leaves calls that never return, so a return also ends those inside it. A function that was
  // called before the hook was set is not found, and ends nothing.
  for (size_t index = calls.size(); index-- > 0;) {
    if (calls[index].state == state && calls[index].function == call.function) return end_down_to(index);
  }
}
#else
inline int nothing(lua_State* /*state*/) { return 0; }

// Returns the character after the parenthesis that closes a call's arguments, or null.
inline char* end_of_call(char* text) {
  int depth = 0;
  for (char quote = '\0'; *text != '\0'; ++text) {
    if (quote != '\0') {
      if (*text == quote) quote = '\0';
      if (*text == '\\' && text[1] != '\0') ++text;
    } else if (*text == '"' || *text == '\'') {
      quote = *text;
    } else if (*text == '(') {
      ++depth;
    } else if (*text == ')' && --depth == 0) {
      return text + 1;
    }
  }
  return nullptr;
}
#endif

}  // namespace lua

// Adds the global table `tracy`.
inline void LuaRegister(lua_State* state) {
  const auto add = [state](const char* name, lua_CFunction function) {
    lua_pushcfunction(state, function);
    lua_setfield(state, -2, name);
  };
  lua_newtable(state);
  add("ZoneBegin", TACHO_TRACY_EITHER(lua::zone_begin, lua::nothing));
  add("ZoneBeginN", TACHO_TRACY_EITHER(lua::zone_begin_n, lua::nothing));
  add("ZoneBeginS", TACHO_TRACY_EITHER(lua::zone_begin_s, lua::nothing));
  add("ZoneBeginNS", TACHO_TRACY_EITHER(lua::zone_begin_ns, lua::nothing));
  add("ZoneEnd", TACHO_TRACY_EITHER(lua::zone_end, lua::nothing));
  add("ZoneText", TACHO_TRACY_EITHER(lua::zone_text, lua::nothing));
  add("ZoneName", TACHO_TRACY_EITHER(lua::zone_name, lua::nothing));
  add("Message", TACHO_TRACY_EITHER(lua::message, lua::nothing));
  add("SectionEnter", TACHO_TRACY_EITHER(lua::section_enter, lua::nothing));
  add("SectionLeave", TACHO_TRACY_EITHER(lua::section_leave, lua::nothing));
  lua_setglobal(state, "tracy");
}

#ifdef TACHO_TRACY_ENABLED
// For lua_sethook() with LUA_MASKCALL | LUA_MASKRET: makes a zone of every call.
inline void LuaHook(lua_State* state, lua_Debug* frame) {
  if (tacho_detail_on()) lua::follow_call(state, frame);
}
inline void LuaRemove(char* /*script*/) {}
#else
inline void LuaHook(lua_State* /*state*/, lua_Debug* /*frame*/) {}

// Overwrites a script's calls of tracy.Zone... and tracy.Message with spaces. Its lines keep their numbers.
inline void LuaRemove(char* script) {
  while ((script = strstr(script, "tracy.")) != nullptr) {
    char* name = script + strlen("tracy.");
    char* arguments = name + strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz ");
    const bool is_call = (strncmp(name, "Zone", 4) == 0 || strncmp(name, "Message", 7) == 0) && *arguments == '(';
    char* end = is_call ? lua::end_of_call(arguments) : nullptr;
    if (end == nullptr) script = name;
    for (; end != nullptr && script != end; ++script) *script = *script == '\n' ? '\n' : ' ';
  }
}
#endif

}  // namespace tracy

#endif
