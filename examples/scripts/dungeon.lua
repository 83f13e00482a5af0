-- A small dungeon game that runs on Luau and on piccolo. Its monsters are coroutines.
--
-- Most frames take well under a millisecond. These miss a 16 ms budget, every 600 frames:
--
--   frame  cause    function       what happens
--      90  guest    light_level    ray casting, in a coroutine
--     180  host     save_game      a slow write
--     270  compile  load_mod       a big script is compiled
--     360  gc       descend        a full collection
--     450  host     fetch_scores   a slow request in a coroutine, and some ray casting
--
-- The host supplies host_io(ms), loadstring(source, name) and collectgarbage("collect").

local state = 2024
local function roll(sides)
  state = state * 48271 % 2147483647
  return state % sides + 1
end

-- The world stays alive, so that the collector has something to trace.
local SIZE, ITEMS = 64, 200000
local walls, items = {}, {}
for cell = 1, SIZE * SIZE do
  walls[cell] = roll(40) == 1
end
for id = 1, ITEMS do
  items[id] = { cell = roll(SIZE * SIZE), worth = { gold = id } }
  -- On piccolo, a swap in one assignment leaves most of the items dead.
  local other, newest = roll(id), items[id]
  items[id] = items[other]
  items[other] = newest
end

local function light_level(rays)
  local lit = 0
  for ray = 1, rays do
    local cell, stride = ray % (SIZE * SIZE) + 1, ray % 7 + 1
    for _ = 1, 24 do
      cell = (cell + stride) % (SIZE * SIZE) + 1
      if not walls[cell] then
        lit = lit + 1
      end
    end
  end
  return lit
end

local function save_game()
  host_io(30)
end

local function fetch_scores()
  host_io(45)
end

local function mod_source(first, last)
  if first < last then
    local middle = math.floor((first + last) / 2)
    return mod_source(first, middle) .. mod_source(middle + 1, last)
  end
  local rules = ""
  for level = 1, 80 do
    rules = rules .. "if depth > " .. level .. " then loot = loot + " .. first .. " end\n"
  end
  return "spells[" .. first .. "] = function(depth, loot)\n" .. rules .. "return loot end\n"
end
local MOD = "local spells = {}\n" .. mod_source(1, 220) .. "return spells"

local spells
local function load_mod()
  spells = loadstring(MOD, "=mods/spells.lua")()
end

local function descend()
  collectgarbage("collect")
end

-- Every monster leaves a little garbage each frame.
local footprints = {}
local function wander(id)
  local cell = roll(SIZE * SIZE)
  while true do
    cell = (cell + roll(3)) % (SIZE * SIZE) + 1
    footprints[id] = { cell = cell, left = { id, cell }, right = { cell, id } }
    coroutine.yield(cell)
  end
end

local function direct(frame)
  while true do
    if frame == 90 then
      light_level(200000)
    elseif frame == 450 then
      fetch_scores()
      light_level(5000)
    end
    frame = coroutine.yield()
  end
end

local director, monsters = coroutine.create(direct), {}
for id = 1, 200 do
  monsters[id] = coroutine.create(wander)
end

function update(number)
  local frame = number % 600
  for id = 1, #monsters do
    assert(coroutine.resume(monsters[id], id))
  end
  assert(coroutine.resume(director, frame))
  if frame == 180 then
    save_game()
  elseif frame == 270 then
    load_mod()
  elseif frame == 360 then
    descend()
  end
  return #items + (spells and #spells or 0)
end
