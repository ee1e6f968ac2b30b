package server

// Routes returns each route as "METHOD path".
func (s *Server) Routes() []string { return s.service.Routes() }
