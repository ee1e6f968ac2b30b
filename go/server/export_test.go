package server

// Routes returns each route as "METHOD path".
func (s *Server) Routes() (all []string) {
	for _, route := range s.routes() {
		all = append(all, route.method+" "+route.path)
	}
	return all
}
