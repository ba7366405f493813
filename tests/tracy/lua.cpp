// Runs Lua scripts that use Tracy's table, and one under its hook.
#include <cstdio>
#include <lua.hpp>
// Tracy's header needs Lua's first.
#include <tracy/TracyLua.hpp>

static bool run(lua_State* state, char* script) {
  tracy::LuaRemove(script);
  if (luaL_loadbuffer(state, script, strlen(script), "@ai.lua") == 0 && lua_pcall(state, 0, 0, 0) == 0) return true;
  std::puts(lua_tostring(state, -1));
  return false;
}

int main() {
  char marked[] = R"lua(local function think()
    tracy.ZoneBegin()
    tracy.ZoneText("a) \"(")
    tracy.ZoneBeginNS("plan", 2)
    tracy.ZoneName(("path"):upper())
    tracy.Message("found")
    tracy.ZoneEnd()
    tracy.ZoneEnd()
  end
  think())lua";
  char hooked[] = R"lua(local function fail() error("no") end
  local function leaf() end
  local function tail() return leaf() end
  local function work() coroutine.yield() end
  local function last() end
  pcall(fail)
  tail()
  local resume = coroutine.wrap(work)
  resume()
  resume()
  last())lua";

  lua_State* state = luaL_newstate();
  luaL_openlibs(state);
  tracy::LuaRegister(state);
#ifndef TRACY_ENABLE
  // The scripts then run only if LuaRemove has taken the calls out.
  lua_pushnil(state);
  lua_setglobal(state, "tracy");
#endif
  bool succeeded = run(state, marked);
  lua_sethook(state, tracy::LuaHook, LUA_MASKCALL | LUA_MASKRET, 0);
  succeeded &= run(state, hooked);
  lua_close(state);
  return succeeded ? 0 : 1;
}
