-- The profile that osrm-extract is given. It loads the real profile from the path in PROFILE_FILE.
local functions = dofile(os.getenv("PROFILE_FILE"))

-- OSRM stores one more set of weights for each class that a request may exclude.
if os.getenv("PROFILE_EXCLUDABLE") == "false" then
  local setup = functions.setup
  function functions.setup()
    local profile = setup()
    profile.excludable = {}
    return profile
  end
end

return functions
