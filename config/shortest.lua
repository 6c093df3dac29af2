-- OSRM's car profile, for the shortest route in place of the quickest. See docs/trips.md.
api_version = 4

local car = require("car")
local setup_car, process_car_turn = car.setup, car.process_turn

function car.setup()
  local profile = setup_car()
  profile.properties.weight_name = "distance"
  return profile
end

-- With this weight, the car's profile would take private roads as shortcuts.
function car.process_turn(profile, turn)
  process_car_turn(profile, turn)
  if turn.target_restricted and not turn.source_restricted then turn.weight = constants.max_turn_weight end
end

return car
